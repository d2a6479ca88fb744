// The operators as host functions: the step from an Op to code.
#pragma once

#include <stdexcept>

#include "program.hpp"

namespace expr {

/// Calls `use` with a function of three T that computes `op`, and ignores any spare arguments.
template <class T, class Use>
auto with_operator(Op op, Use use) {
  using namespace kp::arithmetic;
#define EXPR_OPERATOR(name, value) \
  case Op::name:                   \
    return use([](T a, [[maybe_unused]] T b, [[maybe_unused]] T c) -> T { return value; })
  switch (op) {
    EXPR_OPERATOR(negate, negate(a));
    EXPR_OPERATOR(add, add(a, b));
    EXPR_OPERATOR(subtract, subtract(a, b));
    EXPR_OPERATOR(multiply, multiply(a, b));
    EXPR_OPERATOR(floor_divide, floor_divide(a, b));
    EXPR_OPERATOR(modulo, modulo(a, b));
    EXPR_OPERATOR(power, power(a, b));
    EXPR_OPERATOR(less, a < b);
    EXPR_OPERATOR(less_equal, a <= b);
    EXPR_OPERATOR(equal, a == b);
    EXPR_OPERATOR(not_equal, a != b);
    EXPR_OPERATOR(where, a != 0 ? b : c);
    EXPR_OPERATOR(min, minimum(a, b));
    EXPR_OPERATOR(max, maximum(a, b));
    EXPR_OPERATOR(abs, absolute(a));
    EXPR_OPERATOR(sign, sign(a));
    default: break;
  }
  if constexpr (!kp::is_integer<T>) {
    switch (op) {
      EXPR_OPERATOR(divide, a / b);
      EXPR_OPERATOR(floor, std::floor(a));
      EXPR_OPERATOR(ceil, std::ceil(a));
      EXPR_OPERATOR(round, std::rint(a));
      EXPR_OPERATOR(sqrt, std::sqrt(a));
      EXPR_OPERATOR(rsqrt, 1 / std::sqrt(a));
      EXPR_OPERATOR(exp, std::exp(a));
      EXPR_OPERATOR(expm1, std::expm1(a));
      EXPR_OPERATOR(log, std::log(a));
      EXPR_OPERATOR(log1p, std::log1p(a));
      EXPR_OPERATOR(log2, std::log2(a));
      EXPR_OPERATOR(log10, std::log10(a));
      EXPR_OPERATOR(sin, std::sin(a));
      EXPR_OPERATOR(cos, std::cos(a));
      EXPR_OPERATOR(tan, std::tan(a));
      EXPR_OPERATOR(asin, std::asin(a));
      EXPR_OPERATOR(acos, std::acos(a));
      EXPR_OPERATOR(atan, std::atan(a));
      EXPR_OPERATOR(sinh, std::sinh(a));
      EXPR_OPERATOR(cosh, std::cosh(a));
      EXPR_OPERATOR(tanh, std::tanh(a));
      EXPR_OPERATOR(atan2, std::atan2(a, b));
      EXPR_OPERATOR(erf, std::erf(a));
      default: break;
    }
  }
#undef EXPR_OPERATOR
  throw std::logic_error("an operator was not lowered");
}

/// As kp::visit, for the four dtypes that arithmetic is done in.
template <class Visitor>
auto visit_arithmetic(DType dtype, Visitor&& visitor) {
  if (dtype == DType::int32) return visitor(Int32{});
  if (dtype == DType::int64) return visitor(Int64{});
  return dtype == DType::float64 ? visitor(double{}) : visitor(float{});
}

/// One operator on one element. float32 functions are computed in float64 and rounded.
Number apply(Op op, DType dtype, const std::array<Number, 3>& arguments);
Number convert(DType to, DType from, Number value);

}  // namespace expr
