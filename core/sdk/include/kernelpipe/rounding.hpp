// Conversion to a float type with a single rounding. Like scalar.hpp, this serves the host
// compiler, nvcc and NVRTC alike.
#pragma once

#include <kernelpipe/scalar.hpp>

namespace kp {
namespace detail {

// Round to odd: an inexact value takes the neighbour whose last bit is set. That is never a tie
// for a narrower type, so rounding it again gives what a single rounding would.
KP_HOST_DEVICE inline float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const bool went_outward = value < 0 ? nearest < value : nearest > value;
  const unsigned truncated = bits_as<unsigned>(nearest) - (went_outward ? 1U : 0U);
  return bits_as<float>(truncated | (nearest != value ? 1U : 0U));
}

KP_HOST_DEVICE inline float rounded_to_odd(Int64 value) {
  constexpr Int64 exact = Int64{1} << 53;
  constexpr Int64 spare = 0x7ff;  // the bits that a double may lack
  if (value > exact || value < -exact) value = (value | ((value & spare) + spare)) & ~spare;
  return rounded_to_odd(static_cast<double>(value));
}

}  // namespace detail

/// As kp::cast, which reaches a 16-bit float by way of float and so may round twice: it takes
/// 65519.9999 to 65520, and that to float16's infinity.
template <class To, class From>
KP_HOST_DEVICE inline To round_to(From from) {
  if constexpr (is_16_bit<To> && is_integer<From>) {
    return To(detail::rounded_to_odd(Int64{from}));
  } else if constexpr (is_16_bit<To> && sizeof(From) > sizeof(float)) {
    return To(detail::rounded_to_odd(static_cast<double>(from)));
  } else {
    return cast<To>(from);
  }
}

}  // namespace kp
