// The common intrinsics that C's <math.h> lacks. The fast approximations are computed in full.
#pragma once

// NOLINTBEGIN(modernize-deprecated-headers): the overloads must be global, as in CUDA
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)

#include <kernelpipe/scalar.hpp>
#include <type_traits>

// The C library declares these names, but does not export them.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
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

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>((1ULL * a * b) >> 32U);
}

inline int __float_as_int(float x) { return kp::bits_as<int>(x); }
inline unsigned __float_as_uint(float x) { return kp::bits_as<unsigned>(x); }
inline float __int_as_float(int x) { return kp::bits_as<float>(x); }
inline float __uint_as_float(unsigned x) { return kp::bits_as<float>(x); }
inline long long __double_as_longlong(double x) { return kp::bits_as<long long>(x); }
inline double __longlong_as_double(long long x) { return kp::bits_as<double>(x); }
