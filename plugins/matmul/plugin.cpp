// The matmul operation: its parameters, shapes and cost.
#include <cmath>
#include <kernelpipe/plugin.hpp>

#include "accuracy.hpp"

namespace matmul {
namespace {

std::vector<kp::TensorType> infer(const kp::Problem& problem) {
  const kp::DType dtype = kp::common_dtype(problem);
  for (const char* name : {"alpha", "beta"}) {
    const double factor = problem.number(name);
    if (kp::is_float(dtype) || static_cast<double>(problem.integer(name)) == factor) continue;
    throw kp::Refusal(std::string(name) + " must be a whole number for " + kp::to_string(dtype) +
                          " inputs; to scale by a fraction, convert them to a float dtype",
                      name);
  }
  return {{dtype, result_shape(problem)}};
}

kp::Cost cost(const kp::Problem& problem) {
  const Product product = product_of(problem);
  const auto elements = static_cast<double>(product.elements());
  double bytes = elements * static_cast<double>(kp::size_of(problem.input(0).dtype));
  for (std::size_t i = 0; i < problem.input_count(); ++i) {
    if (i > 0 && problem.input_name(i) == problem.input_name(0)) continue;
    bytes += static_cast<double>(problem.input(i).bytes());
  }
  return {.bytes = bytes, .flops = 2 * elements * static_cast<double>(product.k)};
}

constexpr const char* every_dtype = "float32, float64, float16, bfloat16, int32, int64";
constexpr const char* one_of_each_kind = "float32, float64, bfloat16, int32";

const kp::Operation operation({
    .name = "matmul",
    .summary = "alpha * a @ b + beta * c, with the shapes of numpy.matmul",
    .inputs = {"a", "b", "c"},
    .min_inputs = 2,
    .parameters =
        {{.name = "alpha", .default_value = "1", .help = "scales the product"},
         {.name = "beta", .default_value = "1", .help = "scales c, which broadcasts to the result"},
         {.name = "transpose_a",
          .type = kp::Type::boolean,
          .default_value = "false",
          .help = "swaps the last two axes of a"},
         {.name = "transpose_b",
          .type = kp::Type::boolean,
          .default_value = "false",
          .help = "swaps the last two axes of b"},
         {.name = "precision",
          .type = kp::Type::choice,
          .default_value = "full",
          .choices = {"full", "strict", "tf32"},
          .help = "for float32: full is as accurate as a float32 loop, by any method; strict uses "
                  "plain multiply-adds only; tf32 may round the operands to 11 bits"}},
    .infer = infer,
    .cost = cost,
    .tolerance = tolerance,
    .spot_check = spot_check,
    .samples = {{"[$m, $k], [$k, $n]", "", every_dtype},
                {"[$k, $m], [$n, $k], [$n]",
                 "transpose_a: true, transpose_b: true, alpha: 2, beta: -3", one_of_each_kind},
                {"[$m, $k], [$n, $k], [$m, $n]", "transpose_b: true, precision: strict"},
                {"[$k, $m], [$k, $n], [$m, 1]", "transpose_a: true, alpha: 0.5, precision: tf32"},
                {"[$m, $k], [$k], [$m]", "", one_of_each_kind},
                {"[$k], [2, $k, $n]", "", "float32, float16"},
                {"[$k], [$k], []"},
                {"[9, 136], [136, $n]", "", "float32, float64, float16"},  // k long enough to split
                {"[$s, $m, $k], [$k, $n]"},
                {"[2, 1, $m, $k], [3, $k, $n], [3, 1, $n]", "", one_of_each_kind}},
});

}  // namespace
}  // namespace matmul

KERNELPIPE_PLUGIN("matmul", "1.0")
