#include "formula.hpp"

#include <algorithm>
#include <kernelpipe/expression/parse.hpp>

namespace expr {
namespace {

kp::expression::Tree parsed(const std::string& text) {
  try {
    return kp::expression::parse(text);
  } catch (const kp::expression::SyntaxError& error) {
    throw kp::Refusal(
        std::string(error.what()) + " (at character " + std::to_string(error.offset() + 1) + ")",
        "expr");
  }
}

[[noreturn]] void refuse_name(const std::string& name, const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& known : names) list.append(known).append(", ");
  throw kp::Refusal("'" + name + "' is not among this step's inputs; for a tensor write `in: [" +
                        list + name + "]`, for a param write $" + name,
                    "expr");
}

void widen(std::optional<DType>& widest, DType dtype) {
  if (!widest || size_of(dtype) > size_of(*widest)) widest = dtype;
  // Neither 16-bit float holds the other.
  if (size_of(dtype) == size_of(*widest) && dtype != *widest) widest = DType::float32;
}

void choose_types(Formula& formula, std::optional<DType> widen_to) {
  std::optional<DType> of_tensors, of_scalars, of_integers;
  if (widen_to && is_float(*widen_to)) of_tensors = widen_to;
  if (widen_to && !is_float(*widen_to)) formula.least_integer = *widen_to;
  for (const kp::TensorType& input : formula.inputs) {
    if (is_float(input.dtype)) widen(input.rank() > 0 ? of_tensors : of_scalars, input.dtype);
  }
  for (std::size_t position = 0; position < formula.tree.size(); ++position) {
    const Op op = formula.tree[position].op;
    const auto input = formula.input_at(position);
    if (input && !is_float(formula.inputs[*input].dtype)) {
      widen(of_integers, formula.inputs[*input].dtype);
    } else if (op == Op::name || op == Op::real || kp::expression::makes_float(op)) {
      formula.has_float = true;
    }
  }
  formula.wants_float = formula.has_float || (widen_to && is_float(*widen_to));
  formula.widest_float = of_tensors.value_or(of_scalars.value_or(DType::float64));
  formula.float_type = formula.widest_float == DType::float64 ? DType::float64 : DType::float32;
  formula.widest_integer = of_integers.value_or(DType::int64);
}

}  // namespace

Formula::Formula(const kp::Description& description, std::vector<kp::TensorType> input_types)
    : tree(parsed(description.expression)),
      names(description.names),
      inputs(std::move(input_types)),
      boundary(static_cast<Boundary>(std::ranges::find(kp::boundary_names, description.boundary) -
                                     kp::boundary_names.begin())),
      cval(description.cval),
      reduction(description.reduction),
      reduced_axes(description.reduced_axes),
      is_subject(tree.size()) {
  for (std::size_t position = 0; position < tree.size(); ++position) {
    const auto& node = tree[position];
    if (node.op == Op::name && !input_at(position) && node.name != "pi" && node.name != "inf") {
      refuse_name(node.name, names);
    }
    if (node.op != Op::shift && node.op != Op::at) continue;
    const std::string function = node.op == Op::shift ? "shift" : "at";
    const auto input = input_at(node.arguments[0]);
    if (!input) {
      throw kp::Refusal("the first argument of " + function + " must be an input's name", "expr");
    }
    if (const std::size_t rank = inputs[*input].shape.size(); node.arguments.size() != rank + 1) {
      throw kp::Refusal(names[*input] + " is " + kp::to_string(inputs[*input].shape) + ", so " +
                            function + " takes " + std::to_string(rank) +
                            " number(s) after it, one an axis, not " +
                            std::to_string(node.arguments.size() - 1),
                        "expr");
    }
    is_subject[node.arguments[0]] = true;
  }
  choose_types(*this, description.widen_to);
}

std::optional<std::size_t> Formula::input_at(std::size_t position) const {
  const auto name = std::ranges::find(names, tree[position].name);
  if (tree[position].op != Op::name || name == names.end()) return std::nullopt;
  return name - names.begin();
}

bool Formula::only_gathers(std::size_t input) const {
  int uses = 0;
  int gathers = 0;
  for (const auto& node : tree) {
    uses += node.name == names[input] ? 1 : 0;
    gathers += node.op == Op::at && tree[node.arguments[0]].name == names[input] ? 1 : 0;
  }
  return gathers > 0 && gathers == uses;
}

Shape Formula::broadcast(const std::optional<Shape>& shape) const {
  Shape result = shape.value_or(Shape{});
  std::string seen = shape ? "`shape` " + kp::to_string(*shape) : "";
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (only_gathers(i)) continue;
    const Shape& own = inputs[i].shape;
    if (!shape) {
      if (own.size() > result.size()) result.insert(result.begin(), own.size() - result.size(), 1);
      std::transform(own.rbegin(), own.rend(), result.rbegin(), result.rbegin(),
                     [](Int64 extent, Int64 so_far) { return so_far == 1 ? extent : so_far; });
    }
    const std::string label = names[i] + " " + kp::to_string(own);
    if (!broadcasts_to(own, result)) {
      throw kp::Refusal(std::string(label)
                            .append(" does not broadcast with ")
                            .append(seen)
                            .append(": counted from the last axis, extents must be equal or 1"),
                        shape ? "shape" : "");
    }
    if (!shape && !own.empty()) seen.append(seen.empty() ? "" : " and ").append(label);
  }
  check_shape(result, shape ? "shape" : "");
  return result;
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](Int64 extent, Int64 wanted) { return extent == 1 || extent == wanted; });
}

std::size_t checked_axis(Int64 axis, std::size_t rank, const char* parameter) {
  const auto count = static_cast<Int64>(rank);
  if (axis >= -count && axis < count) return axis < 0 ? axis + count : axis;
  throw kp::Refusal("there is no axis " + std::to_string(axis) + " in a tensor of rank " +
                        std::to_string(rank) + "; axes count from 0, or back from -1",
                    parameter);
}

void check_shape(const Shape& shape, const char* parameter) {
  if (shape.size() > KP_MAX_RANK) throw kp::Refusal("a tensor has at most 8 axes", parameter);
  Int64 bytes = sizeof(double);
  for (const Int64 extent : shape) {
    if (extent < 0) throw kp::Refusal(kp::to_string(shape) + " has a negative extent", parameter);
    if (__builtin_mul_overflow(bytes, std::max<Int64>(extent, 1), &bytes)) {
      throw kp::Refusal(kp::to_string(shape) + " is too large to address", parameter);
    }
  }
}

}  // namespace expr
