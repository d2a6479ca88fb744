#include "builder.hpp"

#include <algorithm>
#include <cmath>

#include "apply.hpp"

namespace expr {
namespace {

// True for a power of two whose reciprocal is a normal number in every float type.
bool has_exact_reciprocal(const Node& constant) {
  int exponent = 0;
  return is_float(constant.dtype) && std::abs(std::frexp(constant.number(), &exponent)) == 0.5 &&
         std::abs(exponent) < 100;
}

}  // namespace

Number apply(Op op, DType dtype, const std::array<Number, 3>& arguments) {
  if (dtype == DType::float32 && is_inexact(op)) {
    return static_cast<float>(apply(op, DType::float64, arguments));
  }
  return visit_arithmetic(dtype, [&]<class T>(T) {
    return with_operator<T>(op, [&](auto function) -> Number {
      return function(static_cast<T>(arguments[0]), static_cast<T>(arguments[1]),
                      static_cast<T>(arguments[2]));
    });
  });
}

Number convert(DType to, DType from, Number value) {
  return kp::visit(to, [&]<class To>(To) {
    return kp::cast<Number>(is_float(from) ? convert<To>(static_cast<double>(value))
                                           : convert<To>(static_cast<Int64>(value)));
  });
}

Int64 bits_of(DType dtype, Number value) {
  return is_float(dtype) ? kp::bits_as<Int64>(static_cast<double>(value))
                         : static_cast<Int64>(value);
}

Id Builder::add(Node node) {
  const auto reads = [&](Rate rate) {
    return std::ranges::any_of(node.arguments, [&](Id id) { return nodes_[id].rate == rate; });
  };
  const bool moves = node.access.strides != Shape(node.access.strides.size());
  const bool varies = node.kind == Kind::coordinate || moves || reads(Rate::element);
  if (varies || node.kind == Kind::total) {
    for (Id& argument : node.arguments) argument = spread(argument);
  }
  if (reads(Rate::total)) node.rate = Rate::total;
  if (varies || node.kind == Kind::spread) node.rate = Rate::element;
  if (node.kind == Kind::total) node.rate = Rate::total;

  const auto [entry, is_new] = known_.try_emplace(node, nodes_.size());
  if (is_new) {
    bounds_.push_back(bounds_of(node, bounds_));
    nodes_.push_back(std::move(node));
  }
  return entry->second;
}

Id Builder::spread(Id value) {
  if (nodes_[value].rate != Rate::total) return value;
  return add({.kind = Kind::spread, .dtype = nodes_[value].dtype, .arguments = {value}});
}

Id Builder::constant(DType dtype, Number value) {
  return add({.dtype = dtype, .bits = bits_of(dtype, value)});
}

Id Builder::convert(DType dtype, Id value) {
  const Node& node = nodes_[value];
  if (node.dtype == dtype) return value;
  if (node.kind == Kind::constant) {
    return constant(dtype, expr::convert(dtype, node.dtype, node.number()));
  }
  if (node.kind == Kind::convert && size_of(dtype) == 2 && is_float(node.dtype) &&
      nodes_[node.arguments[0]].dtype == dtype) {
    return node.arguments[0];  // widened and narrowed again
  }
  if (node.kind == Kind::convert && kp::expression::makes_truth(nodes_[node.arguments[0]].op)) {
    return convert(dtype, node.arguments[0]);  // 0 and 1 survive any conversion
  }
  return add({.kind = Kind::convert, .dtype = dtype, .arguments = {value}});
}

Id Builder::apply(Op op, std::vector<Id> arguments) {
  const DType dtype = nodes_[arguments[0]].dtype;
  const auto is_constant = [&](Id id) { return nodes_[id].kind == Kind::constant; };
  const auto equals = [&](Id id, Number n) { return is_constant(id) && nodes_[id].number() == n; };
  if (std::ranges::all_of(arguments, is_constant)) {
    std::array<Number, 3> numbers{};
    std::ranges::transform(arguments, numbers.begin(), [&](Id id) { return nodes_[id].number(); });
    return constant(dtype, expr::apply(op, dtype, numbers));
  }
  if (op == Op::where && is_constant(arguments[0]))
    return arguments[equals(arguments[0], 0) ? 2 : 1];
  if (const auto truth = decided(op, arguments.front(), arguments.back())) {
    return constant(dtype, *truth ? 1 : 0);
  }
  if (op == Op::add && !is_float(dtype) && equals(arguments[0], 0)) return arguments[1];
  if (op == Op::multiply && equals(arguments[0], 1)) return arguments[1];
  if (op == Op::multiply && equals(arguments[1], 1)) return arguments[0];
  if (op == Op::divide && nodes_[arguments[0]].rate == Rate::element && is_constant(arguments[1]) &&
      has_exact_reciprocal(nodes_[arguments[1]])) {
    return apply(Op::multiply, {arguments[0], constant(dtype, 1 / nodes_[arguments[1]].number())});
  }
  if (op == Op::power && equals(arguments[1], 2)) {
    return apply(Op::multiply, {arguments[0], arguments[0]});
  }
  return add({.kind = Kind::apply, .dtype = dtype, .op = op, .arguments = std::move(arguments)});
}

// The outcome of a comparison of integers, if their bounds settle it.
std::optional<bool> Builder::decided(Op op, Id a, Id b) const {
  if (is_float(nodes_[a].dtype) || !kp::expression::makes_truth(op)) return {};
  if (a == b) return op == Op::equal || op == Op::less_equal;
  const Interval left = bounds(a);
  const Interval right = bounds(b);
  if (left.high < right.low) return op != Op::equal;
  if (left.low > right.high) return op == Op::not_equal;
  if (op == Op::less && left.low == right.high) return false;
  if (op == Op::less_equal && left.high == right.low) return true;
  return {};
}

Id Builder::fold(Boundary boundary, Id index, Int64 extent) {
  if (bounds(index).within(0, extent - 1)) return index;
  return add(
      {.kind = Kind::fold, .arguments = {index}, .bits = extent, .access = {.boundary = boundary}});
}

Id Builder::row_major(const std::vector<Id>& coordinates, const Shape& shape) {
  Id flat = constant(DType::int64, 0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    flat = apply(Op::multiply, {flat, constant(DType::int64, shape[axis])});
    flat = apply(Op::add, {flat, coordinates[axis]});
  }
  return flat;
}

Id Builder::if_inside(Id index, Int64 extent, Id value, Id otherwise) {
  const Id inside = apply(Op::equal, {index, fold(Boundary::nearest, index, extent)});
  return apply(Op::where, {convert(nodes_[value].dtype, inside), value, otherwise});
}

}  // namespace expr
