// The operations that are programs: their parameters and samples. Shapes and costs come from their
// programs.
#include <kernelpipe/fusion.hpp>
#include <kernelpipe/plugin.hpp>

#include "reference.hpp"

namespace expr {
namespace {

template <Lowered (*lower)(const kp::Problem&)>
kp::OperationSpec lowered_by(kp::OperationSpec spec) {
  spec.infer = [](const kp::Problem& problem) -> std::vector<kp::TensorType> {
    const auto [program, shape] = lower(problem);
    return {{program.nodes[program.outputs[0].value].dtype, shape}};
  };
  spec.cost = [](const kp::Problem& problem) {
    const Program program = lower(problem).program;
    return kp::Cost{program.bytes(), program.work() * static_cast<double>(program.size())};
  };
  spec.tolerance = [](const kp::Problem& problem) {
    return tolerance(lower(problem).program, problem);
  };
  spec.spot_check = [](const kp::Problem& problem, kp::Spots& spots) {
    spot_check(lower(problem).program, problem, spots);
  };
  return spec;
}

constexpr const char* every_dtype = "float32, float64, float16, bfloat16, int32, int64";

const kp::Parameter dtype{.name = "dtype", .type = kp::Type::dtype, .help = "converts the result"};
const kp::Parameter boundary{.name = "boundary",
                             .type = kp::Type::choice,
                             .default_value = "constant",
                             .choices = {"constant", "nearest", "wrap", "reflect", "mirror"},
                             .help = "what shift and at read beyond the edge, as in SciPy"};
const kp::Parameter cval{
    .name = "cval", .default_value = "0", .help = "the value beyond a constant boundary"};

const kp::Operation map(lowered_by<lower_map>({
    .name = "map",
    .summary = "An expression at each element, with NumPy's broadcasting",
    .inputs = {"a", "b"},
    .min_inputs = 0,
    .max_inputs = kp::any_number,
    .parameters = {{.name = "expr",
                    .type = kp::Type::expression,
                    .required = true,
                    .help = "over the inputs' names, such as `2*u + shift(u, -1, 0)`"},
                   dtype,
                   {.name = "shape",
                    .type = kp::Type::integers,
                    .help = "the result's shape; by default, what the inputs broadcast to"},
                   boundary,
                   cval},
    .samples = {{"[$n], [$n]", "expr: 'where(a > b, a * b, a - 3)'", every_dtype},
                {"[$m, $n], [$n]", "expr: 'tanh(a) + b * index(0)'", "float32, float64"},
                {"[$m, $n]", "expr: 'shift(a, -1, 2) - a', boundary: reflect", "float32, int32"},
                {"[$m], [$n]", "expr: 'at(a, b)', cval: 7", "int64"}},
}));

const kp::Operation reduce(lowered_by<lower_reduce>({
    .name = "reduce",
    .summary = "The sum, mean, least or greatest of an expression over some axes, or its place",
    .inputs = {"a", "b"},
    .min_inputs = 0,
    .max_inputs = kp::any_number,
    .parameters =
        {{.name = "kind",
          .type = kp::Type::choice,
          .default_value = "sum",
          .choices = {reduction_names.begin(), reduction_names.end()},
          .help = "how the elements are combined"},
         {.name = "expr",
          .type = kp::Type::expression,
          .help = "what is reduced; by default, the one input"},
         {.name = "axis", .type = kp::Type::integers, .help = "one or a list; by default, all"},
         {.name = "keepdims",
          .type = kp::Type::boolean,
          .default_value = "false",
          .help = "keeps the reduced axes with extent 1, so that the result broadcasts"},
         {.name = "shape",
          .type = kp::Type::integers,
          .help = "the shape before the reduction; by default, what the inputs broadcast to"},
         dtype,
         boundary,
         cval},
    .samples = {{"[$n]", "", every_dtype},
                {"[$m, $n], [$n]", "expr: a * b, axis: 1", "float32, int32"},
                {"[$k, $m, $n]", "kind: max, axis: [0, 2], keepdims: true", "float64"},
                {"[$m, $n]", "kind: mean, axis: 0", "float32"},
                {"[$m, $n]", "kind: argmin, axis: 1", "float32, int64"}},
}));

const kp::Operation transpose(lowered_by<lower_transpose>({
    .name = "transpose",
    .summary = "A tensor with its axes in another order",
    .inputs = {"a"},
    .parameters = {{.name = "axes",
                    .type = kp::Type::integers,
                    .help = "the input's axis for each of the result's; by default, reversed"}},
    .samples = {{"[$m, $n]", "", "float32, float16, int64"},
                {"[$k, $m, $n]", "axes: [2, 0, 1]", "float32"}},
}));

const kp::Operation reshape(lowered_by<lower_reshape>({
    .name = "reshape",
    .summary = "The same elements in another shape",
    .inputs = {"a"},
    .parameters = {{.name = "shape",
                    .type = kp::Type::integers,
                    .required = true,
                    .help = "one extent may be -1, for whatever is left"}},
    .samples = {{"[$m, $n]", "shape: [-1]", "float32, bfloat16"}},
}));

const kp::Operation slice(lowered_by<lower_slice>({
    .name = "slice",
    .summary = "Part of a tensor, by a NumPy index",
    .inputs = {"a"},
    .parameters = {{.name = "index",
                    .type = kp::Type::text,
                    .required = true,
                    .help = "quoted, such as \"1:-1, ::2, 0\""}},
    .samples = {{"[$m, $n]", "index: '1:, ::-2'", "float32, int64"}},
}));

const kp::Fusable fusable_map("map", describe_map);
const kp::Fusable fusable_reduce("reduce", describe_reduce);
const kp::Fusable fusable_transpose("transpose", describe_transpose);
const kp::Fusable fusable_slice("slice", describe_slice);

}  // namespace
}  // namespace expr

KERNELPIPE_PLUGIN("expr", "1.0")
