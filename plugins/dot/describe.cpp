// dot as an expression, so that it can be fused with the steps that make its operands.
#include <kernelpipe/fusion.hpp>

namespace dot {
namespace {

// Products of 16-bit floats are exact in float32, and every sum is kept in 64 bits.
kp::DType product_type(kp::DType dtype) {
  if (!kp::is_float(dtype)) return kp::DType::int64;
  return kp::size_of(dtype) == 2 ? kp::DType::float32 : kp::DType::float64;
}

kp::Description describe(const kp::Problem& problem) {
  return {.expression = "a * b",
          .names = {"a", "b"},
          .reduction = kp::Reduction::sum,
          .widen_to = product_type(problem.input(0).dtype)};
}

const kp::Fusable fusable("dot", describe);

}  // namespace
}  // namespace dot
