#include "typing.hpp"

#include <algorithm>
#include <cmath>

#include "apply.hpp"

namespace expr {
namespace {

using Arguments = std::vector<Typed>;

bool is_literal(Typed value) { return value.weak && value.fixed; }

// Literals among themselves keep float64, as Python's numbers do before NumPy meets them.
DType float_type(const Formula& formula, const Arguments& arguments) {
  return std::ranges::all_of(arguments, is_literal) ? DType::float64 : formula.float_type;
}

DType common_type(const Builder& builder, const Formula& formula, const Arguments& arguments) {
  bool wide = std::ranges::all_of(arguments, &Typed::weak);
  for (const Typed argument : arguments) {
    const Node& node = builder[argument.id];
    if (is_float(node.dtype)) return float_type(formula, arguments);
    wide |= argument.weak ? argument.fixed && node.bits != Int32(node.bits)
                          : node.dtype == DType::int64;
  }
  return wide ? DType::int64 : DType::int32;
}

// Whether an operator on fixed integers has a result that int64 cannot hold.
bool overflows(const Builder& builder, Op op, const Arguments& arguments) {
  const auto is_whole = [&](Typed a) { return a.fixed && !is_float(builder[a.id].dtype); };
  if (!std::ranges::all_of(arguments, is_whole)) return false;
  const Number a = builder[arguments.front().id].number();
  const Number b = builder[arguments.back().id].number();
  const Number exact = op == Op::add                       ? a + b
                       : op == Op::subtract                ? a - b
                       : op == Op::multiply                ? a * b
                       : op == Op::power && b >= 0         ? std::pow(a, b)
                       : op == Op::negate || op == Op::abs ? -a
                       : op == Op::floor_divide && b == -1 ? -a
                                                           : 0;
  return exact < -0x1p63L || exact >= 0x1p63L;
}

// A literal that float32 would turn into infinity, or into zero or few digits.
bool is_beyond_float32(const Builder& builder, Typed value) {
  const auto number = static_cast<double>(builder[value.id].number());
  return is_literal(value) && std::isnormal(number) && !std::isnormal(static_cast<float>(number));
}

// The dtype that a value keeps through the operators that only pick a value or change its sign.
std::optional<DType> stored_after(Op op, const Arguments& arguments) {
  if (op != Op::negate && (op < Op::where || op > Op::round)) return {};
  std::optional<DType> stored;
  for (const Typed argument : std::span(arguments).subspan(op == Op::where ? 1 : 0)) {
    if (is_literal(argument)) continue;
    if (!argument.stored || (stored && stored != argument.stored)) return {};
    stored = argument.stored;
  }
  return stored;
}

// NumPy compares a 16-bit tensor with a literal in 16 bits, so `x == 0.1` finds a stored 0.1.
void round_for_comparison(Builder& builder, Arguments& arguments) {
  const auto tensor = std::ranges::find_if_not(arguments, is_literal);
  if (tensor == arguments.end() || std::ranges::none_of(arguments, is_literal)) return;
  const std::optional<DType> stored = tensor->stored;
  if (!stored) return;
  for (Typed& argument : arguments) {
    argument.id = builder.convert(DType::float32, builder.convert(*stored, argument.id));
  }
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

Typed promote_and_apply(Builder& builder, const Formula& formula, Op op, Arguments arguments) {
  const auto as = [&](Op other, Arguments others) {
    return promote_and_apply(builder, formula, other, std::move(others));
  };
  const auto truth = [&](std::size_t i) {
    return compare_with_zero(builder, Op::not_equal, arguments[i]);
  };
  switch (op) {
    case Op::greater: return as(Op::less, {arguments[1], arguments[0]});
    case Op::greater_equal: return as(Op::less_equal, {arguments[1], arguments[0]});
    case Op::isnan: return as(Op::not_equal, {arguments[0], arguments[0]});
    case Op::isinf:
    case Op::isfinite: {
      if (!is_float(builder[arguments[0].id].dtype)) {
        return {builder.constant(DType::int32, op == Op::isfinite ? 1 : 0), true};
      }
      const Typed infinity{builder.constant(DType::float64, highest<double>()), true, true};
      Typed magnitude = arguments[0];
      magnitude.id = builder.apply(Op::abs, {magnitude.id});
      return as(op == Op::isinf ? Op::equal : Op::less, {magnitude, infinity});
    }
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

  // `x / 10^20` and `n * 2^-3` mean what they do in Python.
  if (formula.wants_float && overflows(builder, op, arguments)) {
    return {apply_in(builder, DType::float64, op, arguments), true};
  }
  const bool is_fraction =
      op == Op::power && arguments[1].fixed && builder[arguments[1].id].number() < 0;
  if (kp::expression::makes_truth(op)) round_for_comparison(builder, arguments);
  const DType dtype = kp::expression::makes_float(op) || is_fraction
                          ? float_type(formula, arguments)
                          : common_type(builder, formula, arguments);
  if (!is_float(dtype) && op >= Op::floor && op <= Op::round) return arguments[0];

  const bool scales_far =
      dtype == DType::float32 && (op == Op::multiply || op == Op::divide) &&
      std::ranges::any_of(arguments, [&](Typed a) { return is_beyond_float32(builder, a); });
  const Id result =
      builder.convert(dtype, apply_in(builder, scales_far ? DType::float64 : dtype, op, arguments));
  if (kp::expression::makes_truth(op)) return {builder.convert(DType::int32, result), true};
  return {result, std::ranges::all_of(arguments, &Typed::weak)};
}

}  // namespace

Typed apply_typed(Builder& builder, const Formula& formula, Op op, Arguments arguments) {
  const bool fixed = std::ranges::all_of(arguments, &Typed::fixed);
  const std::optional<DType> stored = stored_after(op, arguments);
  const Typed result = promote_and_apply(builder, formula, op, std::move(arguments));
  return {result.id, result.weak, fixed, stored};
}

Id leaves_integers(Builder& builder, Typed base, Typed exponent) {
  const Id given = builder.convert(DType::int64, exponent.id);
  const auto less = [&](Id a, Id b) {
    return builder.convert(DType::int32, builder.apply(Op::less, {a, b}));
  };
  const Id negative = less(given, builder.constant(DType::int64, 0));
  const Number magnitude = std::abs(builder[base.id].number());
  if (!base.fixed || magnitude < 2) return negative;

  const bool narrow = base.weak && !exponent.weak && builder[exponent.id].dtype == DType::int32 &&
                      builder.bounds(base.id).within(-0x1p31, 0x1p31 - 1);
  Int64 most = 0;
  while (std::pow(magnitude, most + 1) < (narrow ? 0x1p31L : 0x1p63L)) ++most;
  return builder.apply(Op::max, {negative, less(builder.constant(DType::int64, most), given)});
}

}  // namespace expr
