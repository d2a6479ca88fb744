// Evaluates an expression over scalars, on the host for params and on any device for `while`.
#pragma once

#include <kernelpipe/arithmetic.hpp>
#include <kernelpipe/expression/tree.hpp>

namespace kp::host {

/// An integer stays exact while it fits int64, and becomes a float where it would not.
struct Number {
  double real = 0;
  Int64 integer = 0;
  bool is_integer = false;

  KP_HOST_DEVICE static Number whole(Int64 value) {
    return {static_cast<double>(value), value, true};
  }
};

/// One node of a tree, flat enough to copy to a GPU. A leaf's value is set beforehand.
struct Term {
  expression::Op op = expression::Op::real;
  std::uint32_t arguments[3] = {};
  Number value{};
};

namespace formula_detail {

using expression::Op;

template <class T>
KP_HOST_DEVICE T apply(Op op, T a, T b) {
  switch (op) {
    case Op::negate: return arithmetic::negate(a);
    case Op::add: return arithmetic::add(a, b);
    case Op::subtract: return arithmetic::subtract(a, b);
    case Op::multiply: return arithmetic::multiply(a, b);
    case Op::floor_divide: return arithmetic::floor_divide(a, b);
    case Op::modulo: return arithmetic::modulo(a, b);
    case Op::power: return arithmetic::power(a, b);
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::greater: return a > b;
    case Op::greater_equal: return a >= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::logical_and: return a != 0 && b != 0;
    case Op::logical_or: return a != 0 || b != 0;
    case Op::logical_not: return a == 0;
    case Op::min: return arithmetic::minimum(a, b);
    case Op::max: return arithmetic::maximum(a, b);
    case Op::abs: return arithmetic::absolute(a);
    case Op::sign: return arithmetic::sign(a);
    case Op::isnan: return arithmetic::is_nan(a);
    case Op::isinf: return fabs(static_cast<double>(a)) == HUGE_VAL;
    case Op::isfinite: return fabs(static_cast<double>(a)) < HUGE_VAL;
    default: return a;  // rounding an integer
  }
}

KP_HOST_DEVICE inline double apply_real(Op op, double a, double b) {
  switch (op) {
    case Op::divide: return a / b;
    case Op::floor: return floor(a);
    case Op::ceil: return ceil(a);
    case Op::round: return rint(a);
    case Op::sqrt: return sqrt(a);
    case Op::rsqrt: return 1 / sqrt(a);
    case Op::exp: return exp(a);
    case Op::expm1: return expm1(a);
    case Op::log: return log(a);
    case Op::log1p: return log1p(a);
    case Op::log2: return log2(a);
    case Op::log10: return log10(a);
    case Op::sin: return sin(a);
    case Op::cos: return cos(a);
    case Op::tan: return tan(a);
    case Op::asin: return asin(a);
    case Op::acos: return acos(a);
    case Op::atan: return atan(a);
    case Op::sinh: return sinh(a);
    case Op::cosh: return cosh(a);
    case Op::tanh: return tanh(a);
    case Op::atan2: return atan2(a, b);
    case Op::erf: return erf(a);
    default: return apply(op, a, b);
  }
}

KP_HOST_DEVICE inline Number combine(Op op, const Number& a, const Number& b) {
  const double real = apply_real(op, a.real, b.real);
  if (a.is_integer && b.is_integer && !expression::makes_float(op)) {
    const Int64 exact = apply(op, a.integer, b.integer);
    const bool grows = (op >= Op::negate && op <= Op::multiply) || op == Op::power;
    const bool wrapped = grows && !(fabs(real - static_cast<double>(exact)) < 0x1p32);
    if (!wrapped && (op != Op::power || b.integer >= 0)) return Number::whole(exact);
  }
  return expression::makes_truth(op) ? Number::whole(real != 0 ? 1 : 0) : Number{real};
}

}  // namespace formula_detail

/// Fills in every term's value and returns the last. `single` rounds floats to float32.
KP_HOST_DEVICE inline Number evaluate(Term* terms, std::size_t count, bool single = false) {
  using expression::Op;
  for (std::size_t i = 0; i < count; ++i) {
    Term& term = terms[i];
    const auto argument = [&](int n) { return terms[term.arguments[n]].value; };
    if (term.op == Op::where) {
      term.value = argument(argument(0).real != 0 ? 1 : 2);
    } else if (term.op > Op::name) {
      term.value = formula_detail::combine(term.op, argument(0), argument(1));
    }
    if (single && !term.value.is_integer) term.value.real = static_cast<float>(term.value.real);
  }
  return terms[count - 1].value;
}

}  // namespace kp::host
