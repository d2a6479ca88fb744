// Conversions and reductions, written once for the host compiler and for NVRTC.
#pragma once

#include <kernelpipe/arithmetic.hpp>
#include <kernelpipe/boundary.hpp>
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
