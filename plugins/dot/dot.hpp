// What every implementation of dot agrees on.
#pragma once

#include <kernelpipe/declare.hpp>
#include <type_traits>

namespace dot {

/// Sums are kept in kp::Wide<T> and stored as this.
template <class T>
using Result = std::conditional_t<kp::is_integer<T>, kp::Int64,
                                  std::conditional_t<kp::is_16_bit<T>, float, T>>;

/// Exact for every dtype narrower than 64 bits.
template <class T>
KP_HOST_DEVICE kp::Wide<T> product(T a, T b) {
  return kp::cast<kp::Wide<T>>(a) * kp::cast<kp::Wide<T>>(b);
}

inline kp::Int64 length(const kp::Problem& problem) { return problem.input(0).size(); }

}  // namespace dot
