// The dot operation: its shapes, cost and tolerance.
#include <cmath>
#include <kernelpipe/plugin.hpp>

#include "dot.hpp"

namespace dot {
namespace {

std::vector<kp::TensorType> infer(const kp::Problem& problem) {
  const kp::DType dtype = kp::common_dtype(problem);
  const kp::Shape a = problem.input(0).shape;
  const kp::Shape b = problem.input(1).shape;
  if (a != b) {
    throw kp::Refusal("needs two tensors of one shape, but " + problem.input_name(0) + " is " +
                      kp::to_string(a) + " and " + problem.input_name(1) + " is " +
                      kp::to_string(b) + "; for a matrix product use matmul");
  }
  if (!kp::is_float(dtype)) return {{kp::DType::int64}};
  return {{kp::size_of(dtype) == 2 ? kp::DType::float32 : dtype}};
}

kp::Cost cost(const kp::Problem& problem) {
  const double tensors = problem.input_name(0) == problem.input_name(1) ? 1 : 2;
  return {.bytes = tensors * static_cast<double>(problem.input(0).bytes()),
          .flops = 2 * static_cast<double>(length(problem))};
}

// Rounding errors scale with the products, not with their sum, which may cancel.
double tolerance(const kp::Problem& problem) {
  const kp::Tensor a = problem.input(0);
  const kp::Tensor b = problem.input(1);
  if (!kp::is_float(a.dtype)) return 0;
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
  kp::visit(a.dtype, [&]<class T>(T) {
    for (kp::Int64 i = 0, n = a.size(); i < n; ++i) {
      const auto term = kp::cast<double>(product(a.as<T>()[i], b.as<T>()[i]));
      if (!std::isfinite(term)) continue;
      sum += term;
      magnitudes += std::abs(term);
      squares += term * term;
    }
  });
  const double root = std::sqrt(static_cast<double>(a.size()));
  const double in_float64 = (4 + root) * 0x1p-53 * magnitudes;
  if (a.dtype == kp::DType::float64) return in_float64;
  // 16-bit products may first be summed a few at a time in float32.
  if (a.dtype != kp::DType::float32) return in_float64 + 8 * 0x1p-24 * magnitudes;
  // A float32 tree such as cuBLAS's must pass; this is still far below one missing product.
  return in_float64 + (8 + std::sqrt(root)) * 0x1p-24 * (std::sqrt(squares) + std::abs(sum));
}

constexpr const char* every_dtype = "float32, float64, float16, bfloat16, int32, int64";

const kp::Operation operation({
    .name = "dot",
    .summary = "The sum of the products of two tensors of one shape, as a scalar",
    .inputs = {"a", "b"},
    .infer = infer,
    .cost = cost,
    .tolerance = tolerance,
    .samples = {{.shapes = "[$n], [$n]", .dtypes = every_dtype},
                {.shapes = "[$m, $n], [$m, $n]", .dtypes = every_dtype},
                {.shapes = "[], []", .dtypes = "float32"}},
});

}  // namespace
}  // namespace dot

KERNELPIPE_PLUGIN("dot", "1.0")
