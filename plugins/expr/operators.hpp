// Conversions, random numbers and reductions, written once for the host compiler and for NVRTC.
#pragma once

#include <kernelpipe/arithmetic.hpp>
#include <kernelpipe/boundary.hpp>
#include <kernelpipe/random.hpp>
#include <kernelpipe/rounding.hpp>

namespace expr {

using kp::Boundary;
using kp::fold;
using kp::Int32;
using kp::Int64;
using kp::neighbour;

/// As NumPy's astype. Where that is undefined, a float saturates and NaN gives 0.
template <class To, class From>
KP_HOST_DEVICE To convert(From from) {
  if constexpr (kp::is_integer<To> && !kp::is_integer<From>) {
    constexpr To largest = static_cast<To>(~kp::Compute<To>{0} >> 1U);
    constexpr auto limit = -static_cast<kp::Compute<From>>(-largest - 1);
    const auto value = kp::cast<kp::Compute<From>>(from);
    if (value >= limit) return largest;
    if (value <= -limit) return -largest - 1;
    return kp::arithmetic::is_nan(value) ? 0 : static_cast<To>(value);
  } else {
    return kp::round_to<To>(from);
  }
}

/// As convert(), but a value that keeps its type keeps its bits.
template <class T>
KP_HOST_DEVICE void promote(T from, T& to) {
  to = from;
}

template <class From, class To>
KP_HOST_DEVICE void promote(From from, To& to) {
  to = convert<To>(from);
}

/// 0 <= index < extent, in one comparison.
template <class T>
KP_HOST_DEVICE bool is_inside(T index, Int64 extent) {
  return static_cast<kp::Compute<T>>(index) < static_cast<kp::Compute<T>>(extent);
}

template <class T>
KP_HOST_DEVICE T divide(T a, T b) {
  return a / b;
}

/// A GPU's pow() can miss a whole power of two by its last place.
template <class T>
KP_HOST_DEVICE T exponentiate(T base, T exponent) {
#ifdef KP_HAS_PTX
  if constexpr (!kp::is_integer<T>) {
    if (base == 2) return exp2(exponent);
  }
#endif
  return kp::arithmetic::power(base, exponent);
}

#ifdef KP_HAS_PTX
/// The steps of CUDA's own division, with the same bits. Written out, what depends on `b` alone is
/// shared by all that it divides, and a zero, as in a field at rest, does not take the slow path.
inline float divide_quickly(float a, float b, bool& is_safe) {
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
  reciprocal = fmaf(fmaf(-b, reciprocal, 1), reciprocal, reciprocal);
  const float guess = a * reciprocal;
  const float quotient = copysignf(fmaf(fmaf(-b, guess, a), reciprocal, guess), guess);
  // Within these bounds, no step overflows or loses digits to underflow.
  const float limit = fabsf(b) > 0x1p-40F && fabsf(b) < 0x1p40F ? 0x1p80F : 0;
  is_safe &= (fabsf(a) < limit) & ((fabsf(a) > 0x1p-76F) | (a == 0));
  return quotient;
}

/// Ahead of a wave lies a shell of tiny values, for which CUDA's division is slow. Scaled up they
/// divide quickly, and scaling back rounds rightly unless it starts midway between two subnormals.
/// Without `const`, the compiler would keep each call whose result a phase of a reduction drops.
__attribute__((const)) __noinline__ inline float divide_slowly(float a, float b) {
  bool is_safe = true;
  const float scaled = divide_quickly(a * 0x1p80F, b, is_safe);
  const float quotient = scaled * 0x1p-80F;
  return is_safe && fabsf(fmaf(quotient, -0x1p80F, scaled)) != 0x1p-70F ? quotient : a / b;
}

inline float divide(float a, float b) {
  bool is_safe = true;
  const float quotient = divide_quickly(a, b, is_safe);
  return is_safe ? quotient : divide_slowly(a, b);
}
#endif

/// Beyond every other value of T.
template <class T>
KP_HOST_DEVICE T highest() {
  return convert<T>(kp::bits_as<float>(0x7f800000));
}

/// Element `index` of a `random` input.
template <class T>
KP_HOST_DEVICE T draw_uniform(Int64 seed, Int64 index) {
  return static_cast<T>(kp::standard_uniform<T>(kp::philox(seed, index)));
}

template <class T>
KP_HOST_DEVICE T draw_normal(Int64 seed, Int64 index) {
  return static_cast<T>(kp::standard_normal(kp::philox(seed, index)));
}

template <class T>
struct Sum {
  T value = 0;
  KP_HOST_DEVICE void take(T other) { value = kp::arithmetic::add(value, other); }
};

template <class T>
struct Min {
  T value = highest<T>();
  KP_HOST_DEVICE void take(T other) { value = kp::arithmetic::minimum(value, other); }
};

template <class T>
struct Max {
  T value = -highest<T>() - 1;
  KP_HOST_DEVICE void take(T other) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) == 4 && !kp::is_integer<T>) {
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(other));
      return;
    }
#endif
    value = kp::arithmetic::maximum(value, other);
  }
};

/// As NumPy's argmin or argmax: the first place of the extreme, or of a NaN, in whatever order the
/// places are taken.
template <class T, class Place, bool greatest>
struct Extreme {
  T value = greatest ? Max<T>{}.value : Min<T>{}.value;
  Place place = highest<Place>();

  KP_HOST_DEVICE void take(T other, Place other_place) {
    using kp::arithmetic::is_nan;
    const bool wins_tie = other_place < place;
    const bool beats = greatest ? other > value : other < value;
    const bool wins = is_nan(value) ? is_nan(other) && wins_tie
                                    : beats || is_nan(other) || (other == value && wins_tie);
    value = wins ? other : value;
    place = wins ? other_place : place;
  }
};

}  // namespace expr
