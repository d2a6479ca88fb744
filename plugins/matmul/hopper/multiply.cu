// Launches the tensor-core kernel with the method and tile that the plan chose.
#include "../tuned/launchers.hpp"
#include "doubles.cuh"
#include "kernel.cuh"
#include "one_product.cuh"
#include "tensor_map.hpp"
#include "three_products.cuh"

namespace matmul {
namespace {

Source source_of(const kp::Call& call, const Plan& plan, int input, int stored_bytes) {
  Factor factor = plan.factors[input];
  const Copy& copy = plan.copies[input];
  if (plan.planes > 0) factor.along_k = true;
  const MatrixStack stack{
      .data = copy.pitch > 0 ? call.workspace() + copy.values : call.in<std::byte>(input),
      .element_bytes = stored_bytes,
      .matrices = factor.matrices * std::max(plan.planes, 1),
      .rows = factor.outer(),
      .columns = factor.inner(),
      .pitch = copy.pitch > 0 ? copy.pitch : factor.inner()};
  const int tile_lines = input == 0 ? tensor_tile_rows : plan.width;
  const int sharers = input == 0 ? plan.cluster_columns : plan.cluster_rows;
  // Across k a box is square: as many lines as fill 128 bytes, by one step of k.
  const int box_lines = factor.along_k ? tile_lines / sharers : step_bytes / stored_bytes;
  return {tensor_map(stack, box_lines), box_lines, sharers, static_cast<int>(factor.matrices),
          factor.along_k};
}

template <class Method>
void launch(const kp::Call& call, const Plan& plan, int part) {
  using T = typename Method::Element;
  constexpr int stored_bytes = sizeof(typename Method::Stored);
  const Job<T> job = job_of<T>(call, plan, part);
  const bool by_tma = job.c_data == nullptr && job.n * sizeof(T) % 16 == 0;
  const MatrixStack out{job.out, sizeof(T), job.batches, job.m, job.n, job.n};
  const Arguments<T> arguments{source_of(call, plan, 0, stored_bytes),
                               source_of(call, plan, 1, stored_bytes),
                               by_tma ? tensor_map(out, warp_rows) : CUtensorMap{},
                               by_tma,
                               plan.short_runs,
                               job,
                               rescaling_of(call, plan, job),
                               Schedule(job, plan)};

  const unsigned cluster_blocks = arguments.schedule.cluster_blocks();
  const unsigned clusters =
      std::clamp(call.device().multiprocessors / cluster_blocks, 1U, arguments.schedule.count());
  const kp::Grid grid{.blocks = clusters * cluster_blocks,
                      .threads = kernel_threads,
                      .shared_bytes = kernel_shared_bytes<Method>,
                      .pdl = true,
                      .cluster_blocks = cluster_blocks};
  kp::launch(call, multiply_on_tensor_cores<Method>, grid, arguments);
}

template <class T>
void launch_one_product(const kp::Call& call, const Plan& plan, int part) {
  if (plan.width == 64) return launch<OneProduct<T, 64>>(call, plan, part);
  if (plan.width == 128) return launch<OneProduct<T, 128>>(call, plan, part);
  if (plan.width == 192) return launch<OneProduct<T, 192>>(call, plan, part);
  launch<OneProduct<T, 256>>(call, plan, part);
}

}  // namespace

void launch_tensor_cores(const kp::Call& call, const Plan& plan, int part) {
  const bool narrow = plan.width == 64;
  switch (call.input(0).dtype) {
    case kp::DType::float16: return launch_one_product<kp::Half>(call, plan, part);
    case kp::DType::bfloat16: return launch_one_product<kp::BFloat16>(call, plan, part);
    case kp::DType::float64:
      return narrow ? launch<Doubles<double, 64>>(call, plan, part)
                    : launch<Doubles<double, 128>>(call, plan, part);
    default:
      if (plan.in_float64) return launch<Doubles<float, 64>>(call, plan, part);
      if (plan.planes == 1) return launch_one_product<float>(call, plan, part);
      return narrow ? launch<ThreeProducts<64>>(call, plan, part)
                    : launch<ThreeProducts<128>>(call, plan, part);
  }
}

}  // namespace matmul
