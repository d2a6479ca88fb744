#include "bounds.hpp"

#include <algorithm>
#include <cmath>

namespace expr {
namespace {

Interval around(std::initializer_list<Number> values) {
  return {std::min(values), std::max(values)};
}

Bounds of_operator(Op op, Interval a, Interval b) {
  switch (op) {
    case Op::negate: return Interval{-a.high, -a.low};
    case Op::abs: return Interval{0, a.magnitude()};
    case Op::sign: return Interval{-1, 1};
    case Op::add: return Interval{a.low + b.low, a.high + b.high};
    case Op::subtract: return Interval{a.low - b.high, a.high - b.low};
    case Op::multiply:
      return around({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Op::min: return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::max: return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::floor_divide:
      if (b.low <= 0) return {};
      return Interval{std::floor(std::min(a.low / b.low, a.low / b.high)),
                      std::floor(std::max(a.high / b.low, a.high / b.high))};
    case Op::modulo: return b.low > 0 ? Bounds({0, b.high - 1}) : Bounds();
    default: return {};
  }
}

// As if the dtype held any whole number.
Bounds unlimited_bounds(const Node& node, std::span<const Bounds> earlier) {
  const auto argument = [&](std::size_t i) {
    return earlier[node.arguments[std::min(i, node.arguments.size() - 1)]];
  };
  switch (node.kind) {
    case Kind::constant:
      if (node.number() != std::floor(node.number())) return {};
      return Interval{node.number(), node.number()};
    case Kind::coordinate:
    case Kind::fold: return around({0, std::max<Number>(node.bits - 1, 0)});
    case Kind::spread:
    case Kind::convert: return argument(0);
    case Kind::total: return node.op == Op::add ? Bounds() : earlier[node.arguments.back()];
    case Kind::apply: break;
    default: return {};
  }
  if (kp::expression::makes_truth(node.op)) return Interval{0, 1};
  const std::size_t first = node.op == Op::where ? 1 : 0;
  const Bounds a = argument(first);
  const Bounds b = argument(first + 1);
  if (!a || !b) return {};
  if (node.op == Op::where) return around({a->low, a->high, b->low, b->high});
  return of_operator(node.op, *a, *b);
}

}  // namespace

Bounds bounds_of(const Node& node, std::span<const Bounds> earlier) {
  const Bounds bounds = unlimited_bounds(node, earlier);
  if (is_float(node.dtype)) {
    return bounds && bounds->magnitude() <= largest_count(node.dtype) ? bounds : Bounds();
  }
  const Number limit = node.dtype == DType::int32 ? 0x1p31L : 0x1p63L;
  return bounds && bounds->within(-limit, limit - 1) ? *bounds : Interval{-limit, limit - 1};
}

std::vector<Bounds> bounds_of(const Program& program) {
  std::vector<Bounds> bounds;
  bounds.reserve(program.nodes.size());
  for (const Node& node : program.nodes) bounds.push_back(bounds_of(node, bounds));
  return bounds;
}

}  // namespace expr
