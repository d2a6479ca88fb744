#include "typing.hpp"

#include <algorithm>

namespace expr {
namespace {

using Arguments = std::vector<Typed>;

bool is_literal(const Builder& builder, Typed value) {
  return value.weak && builder[value.id].kind == Kind::constant;
}

// Literals among themselves keep float64, as Python's numbers do before NumPy meets them.
DType float_type(const Builder& builder, const Formula& formula, const Arguments& arguments) {
  const bool literal =
      std::ranges::all_of(arguments, [&](Typed a) { return is_literal(builder, a); });
  return literal ? DType::float64 : formula.float_type;
}

DType common_type(const Builder& builder, const Formula& formula, const Arguments& arguments) {
  bool wide = std::ranges::all_of(arguments, &Typed::weak);
  for (const Typed argument : arguments) {
    const Node& node = builder[argument.id];
    if (is_float(node.dtype)) return float_type(builder, formula, arguments);
    wide |= argument.weak ? is_literal(builder, argument) && node.bits != Int32(node.bits)
                          : node.dtype == DType::int64;
  }
  return wide ? DType::int64 : DType::int32;
}

// Among floats, `x * 2^-3` and `x / 10^20` mean what they do in Python.
bool leaves_integers(const Builder& builder, Op op, const Arguments& arguments) {
  if (op != Op::power && op != Op::multiply) return false;
  if (!is_literal(builder, arguments[1])) return false;
  const Number b = builder[arguments[1].id].number();
  if (op == Op::power && b < 0) return true;
  if (!is_literal(builder, arguments[0])) return false;
  const Number a = builder[arguments[0].id].number();
  return std::abs(op == Op::power ? std::pow(a, b) : a * b) >= 0x1p63;
}

Id apply_in(Builder& builder, DType dtype, Op op, const Arguments& arguments) {
  std::vector<Id> ids;
  for (const Typed argument : arguments) ids.push_back(builder.convert(dtype, argument.id));
  return builder.apply(op, std::move(ids));
}

Typed compare_with_zero(Builder& builder, Op op, Typed value) {
  const Node& node = builder[value.id];
  const Op source = node.kind == Kind::convert ? builder[node.arguments[0]].op : node.op;
  if (op == Op::not_equal && kp::expression::makes_truth(source)) return {value.id, true};
  const Id zero = builder.constant(node.dtype, 0);
  return {builder.convert(DType::int32, builder.apply(op, {value.id, zero})), true};
}

}  // namespace

Typed apply_typed(Builder& builder, const Formula& formula, Op op, Arguments arguments) {
  const auto as = [&](Op other, Arguments others) {
    return apply_typed(builder, formula, other, std::move(others));
  };
  const auto truth = [&](std::size_t i) {
    return compare_with_zero(builder, Op::not_equal, arguments[i]);
  };
  switch (op) {
    case Op::greater: return as(Op::less, {arguments[1], arguments[0]});
    case Op::greater_equal: return as(Op::less_equal, {arguments[1], arguments[0]});
    case Op::isnan: return as(Op::not_equal, {arguments[0], arguments[0]});
    case Op::logical_not: return compare_with_zero(builder, Op::equal, arguments[0]);
    case Op::logical_and:
    case Op::logical_or:
      return {apply_in(builder, DType::int32, op == Op::logical_and ? Op::min : Op::max,
                       {truth(0), truth(1)}),
              true};
    case Op::where: {
      const Arguments choices{arguments[1], arguments[2]};
      DType dtype = common_type(builder, formula, choices);
      if (is_float(dtype)) dtype = formula.float_type;
      return {apply_in(builder, dtype, op, {truth(0), choices[0], choices[1]}),
              choices[0].weak && choices[1].weak};
    }
    default: break;
  }

  const bool needs_float = kp::expression::makes_float(op) ||
                           (formula.has_float && leaves_integers(builder, op, arguments));
  const DType dtype = (needs_float ? float_type : common_type)(builder, formula, arguments);
  if (!is_float(dtype) && op >= Op::floor && op <= Op::round) return arguments[0];
  const Id result = apply_in(builder, dtype, op, arguments);
  if (kp::expression::makes_truth(op)) return {builder.convert(DType::int32, result), true};
  return {result, std::ranges::all_of(arguments, &Typed::weak)};
}

}  // namespace expr
