// Conversions, boundaries and reductions, written once for the host compiler and for NVRTC.
#pragma once

#include <kernelpipe/arithmetic.hpp>

namespace expr {

using kp::Int32;
using kp::Int64;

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
    return kp::cast<To>(from);
  }
}

enum class Boundary : unsigned char { constant, nearest, wrap, reflect, mirror };

/// After how many cells the extension of an axis repeats; 0 if it never does.
template <class Index>
KP_HOST_DEVICE constexpr Index period(Boundary boundary, Index extent) {
  if (boundary == Boundary::wrap) return extent;
  if (boundary == Boundary::reflect) return 2 * extent;
  return boundary == Boundary::mirror ? 2 * extent - 2 : 0;
}

/// The cell that stands for `index`. For Boundary::constant it is merely one that is safe to read.
template <class Index>
KP_HOST_DEVICE constexpr Index fold(Boundary boundary, Index index, Index extent) {
  const Index cycle = period(boundary, extent);
  if (cycle == 0) return index < 0 ? 0 : index < extent ? index : extent - 1;
  const Index rest = index % cycle;
  const Index phase = rest < 0 ? rest + cycle : rest;
  return phase < extent ? phase : cycle - phase - (boundary == Boundary::reflect ? 1 : 0);
}

/// Beyond every other value of T.
template <class T>
KP_HOST_DEVICE T highest() {
  return convert<T>(kp::bits_as<float>(0x7f800000));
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
  KP_HOST_DEVICE void take(T other) { value = kp::arithmetic::maximum(value, other); }
};

}  // namespace expr
