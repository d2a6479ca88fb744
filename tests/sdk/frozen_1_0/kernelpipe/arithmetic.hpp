// The operators of the expression language whose NumPy meaning is not C's. Like scalar.hpp, this
// serves the host compiler, nvcc and NVRTC alike.
#pragma once

#include <kernelpipe/scalar.hpp>
#ifndef __CUDACC_RTC__
#include <math.h>  // NOLINT(modernize-deprecated-headers): the overloads must be global, as in CUDA
#endif

namespace kp::arithmetic {

// Integers wrap, because Compute<T> is unsigned for them.
template <class T>
KP_HOST_DEVICE T add(T a, T b) {
  return static_cast<T>(static_cast<Compute<T>>(a) + static_cast<Compute<T>>(b));
}

template <class T>
KP_HOST_DEVICE T subtract(T a, T b) {
  return static_cast<T>(static_cast<Compute<T>>(a) - static_cast<Compute<T>>(b));
}

template <class T>
KP_HOST_DEVICE T multiply(T a, T b) {
  return static_cast<T>(static_cast<Compute<T>>(a) * static_cast<Compute<T>>(b));
}

template <class T>
KP_HOST_DEVICE T negate(T a) {
  return static_cast<T>(-static_cast<Compute<T>>(a));
}

/// Takes the divisor's sign. Integers give 0 for a zero divisor.
template <class T>
KP_HOST_DEVICE T modulo(T a, T b) {
  T rest = 0;
  if constexpr (is_integer<T>) {
    if (b != 0 && b != -1) rest = a % b;
  } else {
    rest = fmod(a, b);
    if (rest == 0) return copysign(rest, b);
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Rounds toward minus infinity. Integers give 0 for a zero divisor.
template <class T>
KP_HOST_DEVICE T floor_divide(T a, T b) {
  if constexpr (is_integer<T>) {
    if (b == 0) return 0;
    if (b == -1) return negate(a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  } else {
    if (b == 0) return a / b;
    // Not floor(a / b): that quotient may round up to a whole number.
    const T rest = fmod(a, b);
    const T quotient = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    return quotient == 0 ? copysign(quotient, a / b) : quotient;
  }
}

/// An integer to a negative power truncates toward zero.
template <class T>
KP_HOST_DEVICE T power(T base, T exponent) {
  if constexpr (is_integer<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    T result = 1;
    for (auto bits = static_cast<Compute<T>>(exponent); bits != 0; bits >>= 1U) {
      if ((bits & 1U) != 0) result = multiply(result, base);
      base = multiply(base, base);
    }
    return result;
  } else {
    return exponent == 2 ? base * base : pow(base, exponent);
  }
}

template <class T>
KP_HOST_DEVICE bool is_nan(T a) {
  return a != a;  // NOLINT(misc-redundant-expression)
}

/// Passes NaN on.
template <class T>
KP_HOST_DEVICE T minimum(T a, T b) {
  return a < b || is_nan(a) ? a : b;
}

template <class T>
KP_HOST_DEVICE T maximum(T a, T b) {
  return a > b || is_nan(a) ? a : b;
}

template <class T>
KP_HOST_DEVICE T absolute(T a) {
  if constexpr (is_integer<T>) {
    return a < 0 ? negate(a) : a;
  } else {
    return fabs(a);
  }
}

template <class T>
KP_HOST_DEVICE T sign(T a) {
  return is_nan(a) ? a : static_cast<T>((a > 0 ? 1 : 0) - (a < 0 ? 1 : 0));
}

}  // namespace kp::arithmetic
