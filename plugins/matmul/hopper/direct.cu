// Launches the direct kernel.
#include <kernelpipe/cuda.hpp>

#include "../tuned/launchers.hpp"
#include "direct.cuh"

namespace matmul {
namespace {

template <class T, int width>
void launch(const kp::Call& call, const Job<T>& job) {
  const Tiling tiling(job, direct_rows, width);
  const dim3 blocks(kp::blocks_for(tiling.count(), 1), job.slices.count);
  kp::launch(call, multiply_directly<T, width>,
             {.blocks = blocks, .threads = direct_threads, .pdl = true}, job, tiling);
}

template <class T>
void launch_width(const kp::Call& call, const Plan& plan) {
  const Job<T> job = job_of<T>(call, plan).tall();
  if (plan.width == 8) return launch<T, 8>(call, job);
  if (plan.width == 16) return launch<T, 16>(call, job);
  launch<T, 32>(call, job);
}

}  // namespace

void launch_direct(const kp::Call& call, const Plan& plan) {
  if (call.input(0).dtype == kp::DType::float64) return launch_width<double>(call, plan);
  launch_width<float>(call, plan);
}

}  // namespace matmul
