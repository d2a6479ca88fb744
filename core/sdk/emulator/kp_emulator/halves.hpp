// cuda_fp16.h and cuda_bf16.h: each operation is made in float, and rounded.
#pragma once

#include <cuda_runtime.h>

namespace kp::emulator {

template <class Storage>
struct RawFloat16 {
  unsigned short x;
};

template <class Storage>
struct Float16 {
  unsigned short bits;

  Float16() = default;
  KP_INLINE Float16(RawFloat16<Storage> raw) : bits(raw.x) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  KP_INLINE Float16(T value) : bits(Storage(static_cast<float>(value)).bits) {}
  template <class Other>
  KP_INLINE explicit Float16(Float16<Other> other) : Float16(static_cast<float>(other)) {}
  KP_INLINE operator float() const { return static_cast<float>(bits_as<Storage>(bits)); }
  KP_INLINE operator RawFloat16<Storage>() const { return {bits}; }
};

template <class Storage>
struct alignas(4) Pair16 {
  Float16<Storage> x, y;

  Pair16() = default;
  KP_INLINE Pair16(Float16<Storage> low, Float16<Storage> high) : x(low), y(high) {}
};

// Only two of a kind give one of that kind: beside a float, a half becomes a float.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KP_OPERATOR(op)                                                                        \
  template <class S>                                                                           \
  Float16<S> operator op(Float16<S> a, Float16<S> b) {                                         \
    return float{a} op float{b};                                                               \
  }                                                                                            \
  template <class S>                                                                           \
  Pair16<S> operator op(Pair16<S> a, Pair16<S> b) {                                            \
    return {a.x op b.x, a.y op b.y};                                                           \
  }                                                                                            \
  template <class S>                                                                           \
  KP_INLINE Float16<S>& operator op## = (Float16<S> & a, std::type_identity_t<Float16<S>> b) { \
    return a = a op b;                                                                         \
  }                                                                                            \
  template <class S>                                                                           \
  KP_INLINE Pair16<S>& operator op## = (Pair16<S> & a, Pair16<S> b) {                          \
    return a = a op b;                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
KP_OPERATOR(+)
KP_OPERATOR(-)
KP_OPERATOR(*)
KP_OPERATOR(/)
#undef KP_OPERATOR

template <class S>
Float16<S> operator-(Float16<S> a) {
  return -float{a};
}
template <class S>
Pair16<S> operator-(Pair16<S> a) {
  return {-a.x, -a.y};
}

}  // namespace kp::emulator

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KP_UNARY(One, Two, name, pair_name, result) \
  inline One name(One value) {                      \
    const float a = value;                          \
    return result;                                  \
  }                                                 \
  inline Two pair_name(Two a) { return {name(a.x), name(a.y)}; }
#define KP_BINARY(One, Two, name, result) \
  inline One name(One left, One right) {  \
    const float a = left, b = right;      \
    return result;                        \
  }                                       \
  inline Two name##2(Two a, Two b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define KP_COMPARISON(One, Two, name, op)                         \
  inline bool name(One a, One b) { return float{a} op float{b}; } \
  inline Two name##2(Two a, Two b) { return {name(a.x, b.x), name(a.y, b.y)}; }

#define KP_FLOAT16(name, One, Two, Storage)                                       \
  using One = kp::emulator::Float16<Storage>;                                     \
  using Two = kp::emulator::Pair16<Storage>;                                      \
  using One##_raw = kp::emulator::RawFloat16<Storage>;                            \
  inline One __float2##name(float a) { return a; }                                \
  inline One __float2##name##_rn(float a) { return a; }                           \
  inline One __double2##name(double a) { return a; }                              \
  inline One __int2##name##_rn(int a) { return a; }                               \
  inline float __##name##2float(One a) { return a; }                              \
  inline int __##name##2int_rn(One a) { return __float2int_rn(a); }               \
  inline int __##name##2int_rz(One a) { return __float2int_rz(a); }               \
  inline One __ushort_as_##name(unsigned short bits) { return One##_raw{bits}; }  \
  inline One __short_as_##name(short bits) { return __ushort_as_##name(bits); }   \
  inline unsigned short __##name##_as_ushort(One a) { return a.bits; }            \
  inline short __##name##_as_short(One a) { return static_cast<short>(a.bits); }  \
  inline Two make_##name##2(One low, One high) { return {low, high}; }            \
  inline Two __halves2##name##2(One low, One high) { return {low, high}; }        \
  inline Two __##name##2##name##2(One a) { return {a, a}; }                       \
  inline Two __float2##name##2_rn(float a) { return {a, a}; }                     \
  inline Two __floats2##name##2_rn(float low, float high) { return {low, high}; } \
  inline Two __float22##name##2_rn(float2 a) { return {a.x, a.y}; }               \
  inline float2 __##name##22float2(Two a) { return {a.x, a.y}; }                  \
  inline One __low2##name(Two a) { return a.x; }                                  \
  inline One __high2##name(Two a) { return a.y; }                                 \
  inline float __low2float(Two a) { return a.x; }                                 \
  inline float __high2float(Two a) { return a.y; }                                \
  inline Two __lowhigh2highlow(Two a) { return {a.y, a.x}; }                      \
  inline bool __hisnan(One a) { return isnan(float{a}); }                         \
  inline int __hisinf(One a) { return isinf(float{a}) ? (a < 0 ? -1 : 1) : 0; }   \
  inline One __hfma(One a, One b, One c) { return fmaf(a, b, c); }                \
  inline Two __hfma2(Two a, Two b, Two c) {                                       \
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                        \
  }                                                                               \
  KP_BINARY(One, Two, __hadd, a + b)                                              \
  KP_BINARY(One, Two, __hsub, a - b)                                              \
  KP_BINARY(One, Two, __hmul, a* b)                                               \
  KP_BINARY(One, Two, __hdiv, a / b)                                              \
  KP_BINARY(One, Two, __hmin, fminf(a, b))                                        \
  KP_BINARY(One, Two, __hmax, fmaxf(a, b))                                        \
  inline Two __h2div(Two a, Two b) { return a / b; }                              \
  KP_COMPARISON(One, Two, __heq, ==)                                              \
  KP_COMPARISON(One, Two, __hne, !=)                                              \
  KP_COMPARISON(One, Two, __hlt, <)                                               \
  KP_COMPARISON(One, Two, __hle, <=)                                              \
  KP_COMPARISON(One, Two, __hgt, >)                                               \
  KP_COMPARISON(One, Two, __hge, >=)                                              \
  KP_UNARY(One, Two, __hneg, __hneg2, -a)                                         \
  KP_UNARY(One, Two, __habs, __habs2, fabsf(a))                                   \
  KP_UNARY(One, Two, hsqrt, h2sqrt, sqrtf(a))                                     \
  KP_UNARY(One, Two, hrsqrt, h2rsqrt, rsqrtf(a))                                  \
  KP_UNARY(One, Two, hrcp, h2rcp, 1 / a)                                          \
  KP_UNARY(One, Two, hexp, h2exp, expf(a))                                        \
  KP_UNARY(One, Two, hexp2, h2exp2, exp2f(a))                                     \
  KP_UNARY(One, Two, hlog, h2log, logf(a))                                        \
  KP_UNARY(One, Two, hlog2, h2log2, log2f(a))                                     \
  KP_UNARY(One, Two, hsin, h2sin, sinf(a))                                        \
  KP_UNARY(One, Two, hcos, h2cos, cosf(a))                                        \
  KP_UNARY(One, Two, htanh, h2tanh, tanhf(a))                                     \
  KP_UNARY(One, Two, hfloor, h2floor, floorf(a))                                  \
  KP_UNARY(One, Two, hceil, h2ceil, ceilf(a))
// NOLINTEND(bugprone-macro-parentheses)

KP_FLOAT16(half, __half, __half2, kp::Half)
KP_FLOAT16(bfloat16, __nv_bfloat16, __nv_bfloat162, kp::BFloat16)
#undef KP_FLOAT16
#undef KP_COMPARISON
#undef KP_BINARY
#undef KP_UNARY

using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
