// What the kernels use of the standard library, which NVRTC lacks.
#pragma once

#ifndef __CUDACC_RTC__
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#else
namespace std {

using size_t = unsigned long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
enum class byte : unsigned char {};

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;

template <bool condition, class Then, class Else>
struct conditional {
  using type = Then;
};
template <class Then, class Else>
struct conditional<false, Then, Else> {
  using type = Else;
};
template <bool condition, class Then, class Else>
using conditional_t = typename conditional<condition, Then, Else>::type;

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}

}  // namespace std

#define INFINITY __int_as_float(0x7f800000)
#endif
