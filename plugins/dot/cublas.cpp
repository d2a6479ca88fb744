// The vendor's dot, as a baseline. It sums in the inputs' precision, where ours sum in float64.
#include <kernelpipe/cublas.hpp>

#include "dot.hpp"

namespace dot {
namespace {

kp::Support supports(const kp::Problem& problem) {
  const kp::DType dtype = problem.input(0).dtype;
  if (dtype != kp::DType::float32 && dtype != kp::DType::float64) {
    throw kp::Refusal("cuBLAS has no dot for " + kp::to_string(dtype) + " with a wider result");
  }
  // Below zero, `tune` leaves it alone: a float32 sum is not what dot promises.
  return {.priority = dtype == kp::DType::float32 ? -1 : 5};
}

kp::Launcher prepare(const kp::Problem& problem) {
  if (problem.device().ordinal < 0) return [](const kp::Call&) {};
  const kp::Cublas cublas(CUBLAS_POINTER_MODE_DEVICE);
  const cudaDataType type = problem.input(0).dtype == kp::DType::float32 ? CUDA_R_32F : CUDA_R_64F;
  auto* const dot = KP_FUNCTION(kp::Cublas::library(), cublasDotEx_64);
  return [=](const kp::Call& call) {
    if (length(call) == 0) return kp::zero_bytes(call, call.out<void>(), call.output().bytes());
    kp::Cublas::check(dot(cublas.bind(call), length(call), call.in<void>(0), type, 1,
                          call.in<void>(1), type, 1, call.out<void>(), type, type));
  };
}

const kp::Implementation baseline({
    .operation = "dot",
    .name = "cublas",
    .summary = "the vendor's, as the baseline",
    .device = kp::gpu,
    .flags = kp::capturable | kp::repeatable,
    .supports = supports,
    .workspace = [](const kp::Problem&) { return std::size_t{1} << 20U; },
    .prepare = prepare,
});

}  // namespace
}  // namespace dot
