// The common intrinsics that C's <math.h> lacks. The fast approximations are computed in full.
#pragma once

// NOLINTBEGIN(modernize-deprecated-headers): the overloads must be global, as in CUDA
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)

#include <cmath>
#include <kernelpipe/scalar.hpp>
#include <kp_emulator/hooks.hpp>
#include <type_traits>

// In C++20 this header makes std::lerp global, and many CUDA programs have a `lerp` of their own.
#define lerp fabs
#include <math.h>
#undef lerp

// The C library declares these names, but does not export them.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
#define __sincosf sincosf
#define __sinf sinf
#define __tanf tanf

/// As in CUDA, a NaN gives way to a number.
template <class A, class B, class T = std::common_type_t<A, B>>
  requires std::is_arithmetic_v<T>
T min(A a, B b) {
  return static_cast<T>(a) < static_cast<T>(b) || b != b ? a : b;
}

template <class A, class B, class T = std::common_type_t<A, B>>
  requires std::is_arithmetic_v<T>
T max(A a, B b) {
  return static_cast<T>(a) > static_cast<T>(b) || b != b ? a : b;
}

#if !__GLIBC_PREREQ(2, 42)
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
#endif
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline double __drcp_rn(double x) { return 1 / x; }
inline double __dsqrt_rn(double x) { return sqrt(x); }
inline float fdividef(float a, float b) { return a / b; }
inline float rcbrtf(float x) { return 1 / cbrtf(x); }
inline float norm3df(float x, float y, float z) { return std::hypot(x, y, z); }
inline double norm3d(double x, double y, double z) { return std::hypot(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3df(x, y, z); }
inline float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
inline float normcdff(float x) { return erfcf(-x * static_cast<float>(M_SQRT1_2)) / 2; }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
#if !__GLIBC_PREREQ(2, 41)
inline double sinpi(double x) { return sin(M_PI * remainder(x, 2)); }
inline double cospi(double x) { return cos(M_PI * remainder(x, 2)); }
inline float sinpif(float x) { return static_cast<float>(sinpi(x)); }
inline float cospif(float x) { return static_cast<float>(cospi(x)); }
#endif
KP_INLINE void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x);
  *cosine = cospif(x);
}

namespace kp::emulator {
/// A GPU's conversions saturate, and take NaN to 0.
template <class T>
T saturated(double x) {
  constexpr double beyond =
      std::is_signed_v<T> ? 1ULL << (8 * sizeof(T) - 1) : 2.0 * (1ULL << (8 * sizeof(T) - 1));
  constexpr T highest =
      static_cast<T>(~std::make_unsigned_t<T>{0} >> (std::is_signed_v<T> ? 1 : 0));
  constexpr T lowest = ~highest;
  return x != x ? 0 : x >= beyond ? highest : x <= lowest ? lowest : static_cast<T>(x);
}
}  // namespace kp::emulator

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KP_CONVERSIONS(From, name, To)                                                       \
  inline To __##From##2##name##_rn(From x) { return kp::emulator::saturated<To>(rint(x)); }  \
  inline To __##From##2##name##_rz(From x) { return kp::emulator::saturated<To>(trunc(x)); } \
  inline To __##From##2##name##_rd(From x) { return kp::emulator::saturated<To>(floor(x)); } \
  inline To __##From##2##name##_ru(From x) { return kp::emulator::saturated<To>(ceil(x)); }  \
  inline From __##name##2##From##_rn(To x) { return static_cast<From>(x); }
// NOLINTEND(bugprone-macro-parentheses)
KP_CONVERSIONS(float, int, int)
KP_CONVERSIONS(float, uint, unsigned)
KP_CONVERSIONS(float, ll, long long)
KP_CONVERSIONS(double, int, int)
KP_CONVERSIONS(double, ll, long long)
#undef KP_CONVERSIONS
inline float __double2float_rn(double x) { return static_cast<float>(x); }

inline int __float_as_int(float x) { return kp::bits_as<int>(x); }
inline unsigned __float_as_uint(float x) { return kp::bits_as<unsigned>(x); }
inline float __int_as_float(int x) { return kp::bits_as<float>(x); }
inline float __uint_as_float(unsigned x) { return kp::bits_as<float>(x); }
inline long long __double_as_longlong(double x) { return kp::bits_as<long long>(x); }
inline double __longlong_as_double(long long x) { return kp::bits_as<double>(x); }
inline int __double2loint(double x) { return static_cast<int>(__double_as_longlong(x)); }
inline int __double2hiint(double x) { return static_cast<int>(__double_as_longlong(x) >> 32); }
inline double __hiloint2double(int high, int low) {
  return kp::bits_as<double>(uint64_t{static_cast<unsigned>(high)} << 32U |
                             static_cast<unsigned>(low));
}
