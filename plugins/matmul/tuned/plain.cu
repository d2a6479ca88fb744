// Launches the kernels that run on any GPU.
#include <bit>
#include <kernelpipe/cuda.hpp>

#include "launchers.hpp"
#include "register_tiled.cuh"
#include "sum_slices.cuh"

namespace matmul {
namespace {

template <Kernel kind, class T>
void launch_tiles(const kp::Call& call, const Job<T>& job, const Doubts& doubts = {}) {
  using Worker = RegisterTile<T, kind>;
  const TileOrder order(job, job.slices, Worker::shape);
  // A repair seldom has anything to do, so it starts no more blocks than fit at once.
  const Int64 resident = Int64{Worker::resident_blocks} * call.device().multiprocessors;
  const Int64 blocks = doubts.in_use() ? std::min(order.count(), resident) : order.count();
  // Only a repair starts early: other blocks would crowd onto the first multiprocessors to come
  // free.
  const kp::Grid grid{.blocks = kp::blocks_for(blocks, 1),
                      .threads = Worker::threads,
                      .shared_bytes = sizeof(typename Worker::Shared),
                      .pdl = doubts.in_use()};
  kp::launch(call, multiply_tiles<T, kind>, grid, job, order, doubts);
}

kp::Grid team_for_each_element(Int64 elements, int team, int slices = 1) {
  return {.blocks = dim3(kp::blocks_for(elements * team, dots_block_threads), slices),
          .threads = dots_block_threads,
          .pdl = true};
}

template <class T>
void launch_sums(const kp::Call& call, const Job<T>& job, const Rescaling& rescaling) {
  const Int64 elements = job.slices.elements(job);
  const unsigned most = elements < 4096 ? 32 : elements < 65536 ? 4 : 1;
  const int team = std::clamp(std::bit_floor(job.slices.count / 4U), 1U, most);
  kp::launch(call, sum_slices<T>, team_for_each_element(elements, team), job, rescaling, team);
}

}  // namespace

void launch_plain(const kp::Call& call, const Plan& plan) {
  if (plan.kernel == Kernel::large_tiles) {
    return launch_tiles<Kernel::large_tiles>(call, job_of<float>(call, plan));
  }
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const Job<T> job = job_of<T>(call, plan);
    if (plan.kernel == Kernel::small_tiles) return launch_tiles<Kernel::small_tiles>(call, job);
    if (plan.kernel == Kernel::thin_tiles) {
      return launch_tiles<Kernel::thin_tiles>(call, job.tall());
    }
    kp::launch(call, multiply_dots<T>,
               team_for_each_element(job.elements(), plan.team, job.slices.count), job.tall(),
               plan.team);
  });
}

void launch_sum_slices(const kp::Call& call, const Plan& plan) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    Job<T> job = job_of<T>(call, plan);
    job.slices.count *= plan.parts;
    launch_sums(call, job, rescaling_of(call, plan, job));
  });
}

void launch_repair(const kp::Call& call, const Plan& plan) {
  const Job<float> job{operands_of<float>(call)};
  launch_tiles<Kernel::small_tiles>(call, job, rescaling_of(call, plan, job).doubts);
}

void launch_finish(const kp::Call& call, std::byte* sums) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    Job<T> job{operands_of<T>(call)};
    job.partials = reinterpret_cast<kp::Compute<T>*>(sums);
    launch_sums(call, job, {});
  });
}

void launch_addend(const kp::Call& call, double beta) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    Job<T> job{operands_of<T>(call), {.count = 0}};
    job.beta = static_cast<kp::Compute<T>>(beta);
    launch_sums(call, job, {});
  });
}

}  // namespace matmul
