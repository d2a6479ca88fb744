// The parameters of map and reduce, as a description and then as a program.
#include <algorithm>
#include <numeric>

#include "language/builder.hpp"
#include "language/lower.hpp"
#include "operations.hpp"

namespace expr {
namespace {

std::vector<kp::TensorType> input_types(const kp::Problem& problem) {
  std::vector<kp::TensorType> types;
  types.reserve(problem.input_count());
  for (std::size_t i = 0; i < problem.input_count(); ++i) types.push_back(problem.input(i));
  return types;
}

std::optional<DType> given_dtype(const kp::Problem& problem) {
  return problem.has("dtype") ? std::optional(problem.dtype("dtype")) : std::nullopt;
}

kp::Description describe_expression(const kp::Problem& problem) {
  kp::Description description{.boundary = problem.text("boundary"), .cval = problem.number("cval")};
  if (problem.has("expr")) {
    description.expression = problem.text("expr");
    for (std::size_t i = 0; i < problem.input_count(); ++i) {
      description.names.push_back(problem.input_name(i));
    }
  } else if (problem.input_count() == 1) {
    description.expression = "x";
    description.names = {"x"};
  } else if (problem.input_count() == 0) {
    throw kp::Refusal("it needs an input under `in`, or an `expr`");
  } else {
    throw kp::Refusal("with several inputs it needs `expr`, such as `expr: " +
                      problem.input_name(0) + " * " + problem.input_name(1) + "`");
  }
  if (const auto dtype = given_dtype(problem); dtype && is_float(*dtype))
    description.widen_to = dtype;
  return description;
}

Group group_of_one(const kp::Problem& problem, Formula formula, Shape domain, Shape shape) {
  Group group{.inputs = formula.inputs, .outputs = {formula.inputs.size()}};
  std::vector<std::size_t> operands(formula.inputs.size());
  std::iota(operands.begin(), operands.end(), 0);
  group.members.push_back({std::move(formula), std::move(operands), std::move(domain),
                           std::move(shape), given_dtype(problem)});
  return group;
}

Shape domain_of(const Formula& formula, const kp::Problem& problem) {
  return problem.has("shape") ? formula.broadcast(problem.integers("shape")) : formula.broadcast();
}

// A reduction of nothing is a constant, so no back end meets an empty domain.
Program constant_program(const Program& reduction, const Shape& shape, double value) {
  Builder builder;
  const Id result = builder.convert(reduction.nodes[reduction.outputs[0].value].dtype,
                                    builder.constant(DType::float64, value));
  Program program{reduction.inputs, std::move(builder).take(), {{result}}, shape};
  normalise(program, ~0U);
  return program;
}

}  // namespace

kp::Description describe_map(const kp::Problem& problem) { return describe_expression(problem); }

kp::Description describe_reduction(const kp::Problem& problem) {
  kp::Description description = describe_expression(problem);
  const auto kind = std::ranges::find(reduction_names, problem.text("kind"));
  description.reduction = static_cast<kp::Reduction>(kind - reduction_names.begin() + 1);
  if (!problem.has("axis")) return description;

  const std::size_t rank = domain_of(Formula(description, input_types(problem)), problem).size();
  description.reduced_axes = 0;
  for (const Int64 given : problem.integers("axis")) {
    const std::uint32_t bit = 1U << checked_axis(given, rank, "axis");
    if ((description.reduced_axes & bit) != 0) {
      throw kp::Refusal("axis " + std::to_string(given) + " is given twice", "axis");
    }
    description.reduced_axes |= bit;
  }
  return description;
}

kp::Description describe_reduce(const kp::Problem& problem) {
  kp::Description description = describe_reduction(problem);
  const Formula formula(description, input_types(problem));
  if (domain_of(formula, problem) != formula.broadcast()) {
    throw kp::Refusal("a description cannot hold a reduction's `shape`");
  }
  return description;
}

Group group_of_map(const kp::Problem& problem) {
  Formula formula(describe_map(problem), input_types(problem));
  const Shape shape = domain_of(formula, problem);
  return group_of_one(problem, std::move(formula), shape, shape);
}

Lowered lower_map(const kp::Problem& problem) {
  const Group group = group_of_map(problem);
  return {lower(group), group.members[0].shape};
}

Group group_of_reduce(const kp::Problem& problem) {
  Formula formula(describe_reduction(problem), input_types(problem));
  const Shape domain = domain_of(formula, problem);
  const kp::Reduction kind = formula.reduction;
  Shape shape;
  for (std::size_t axis = 0; axis < domain.size(); ++axis) {
    const bool reduced = ((formula.reduced_axes >> axis) & 1U) != 0;
    if (!reduced || problem.boolean("keepdims")) shape.push_back(reduced ? 1 : domain[axis]);
    if (reduced && domain[axis] == 0 && kind >= kp::Reduction::min) {
      throw kp::Refusal("axis " + std::to_string(axis) + " of " + kp::to_string(domain) +
                            " is empty, so it has no " + problem.text("kind"),
                        "kind");
    }
  }
  return group_of_one(problem, std::move(formula), domain, shape);
}

Lowered lower_reduce(const kp::Problem& problem) {
  const Group group = group_of_reduce(problem);
  const Shape& shape = group.members[0].shape;
  const kp::Reduction kind = group.members[0].formula.reduction;
  Program program = lower(group);
  if (program.size() > 0) return {std::move(program), shape};
  return {constant_program(program, shape, kind == kp::Reduction::mean ? std::nan("") : 0), shape};
}

}  // namespace expr
