// Element types. Includes nothing, so it serves the host compiler, nvcc and NVRTC alike.
#pragma once

#ifdef __CUDACC__
#define KP_HOST_DEVICE __host__ __device__
#else
#define KP_HOST_DEVICE
#endif

// Defined where inline PTX compiles. The emulator has __CUDA_ARCH__ too, but no PTX.
#if defined(__CUDA_ARCH__) && !defined(KP_EMULATOR)
#define KP_HAS_PTX
#endif

namespace kp {

using Int32 = int;
using Int64 = long;  // std::int64_t on the 64-bit Linux targets that CUDA has
static_assert(sizeof(Int64) == 8);

template <class To, class From>
KP_HOST_DEVICE inline To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef KP_HAS_PTX
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

/// IEEE binary16, for storage: arithmetic goes through float.
struct Half {
  unsigned short bits;

  Half() = default;
  KP_HOST_DEVICE explicit Half(float value) {
#ifdef KP_HAS_PTX
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    // By hand, since not every compiler has _Float16.
    const auto word = bits_as<unsigned>(value);
    const unsigned magnitude = word & 0x7fffffffU;
    const unsigned normal = (magnitude - (112U << 23U) + 0xfffU + ((word >> 13U) & 1U)) >> 13U;
    // A float near 0.5 has the subnormals' spacing, so the addition does the rounding.
    const unsigned subnormal = bits_as<unsigned>(bits_as<float>(magnitude) + 0.5F) & 0x7ffU;
    const unsigned rounded = magnitude > 0x7f800000U    ? 0x7e00U
                             : magnitude >= 0x47800000U ? 0x7c00U
                             : magnitude >= 0x38800000U ? normal
                                                        : subnormal;
    bits = static_cast<unsigned short>(rounded | ((word >> 16U) & 0x8000U));
#endif
  }
  KP_HOST_DEVICE explicit operator float() const {
#ifdef KP_HAS_PTX
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    // Shifted into a float, the exponent is short by the difference of the biases, 112.
    const unsigned magnitude = (bits & 0x7fffU) << 13U;
    const unsigned widened = magnitude >= 0x0f800000U
                                 ? magnitude | 0x7f800000U
                                 : bits_as<unsigned>(bits_as<float>(magnitude) * 0x1p112F);
    return bits_as<float>(widened | ((bits & 0x8000U) << 16U));
#endif
  }
};

/// The upper half of a float, for storage.
struct BFloat16 {
  unsigned short bits;

  BFloat16() = default;
  KP_HOST_DEVICE explicit BFloat16(float value) {
#if defined(KP_HAS_PTX) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto word = bits_as<unsigned>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    const unsigned nearest_even = word + 0x7fffU + ((word >> 16U) & 1U);
    bits = static_cast<unsigned short>(is_nan ? 0x7fffU : nearest_even >> 16U);
#endif
  }
  KP_HOST_DEVICE explicit operator float() const {
    return bits_as<float>(static_cast<unsigned>(bits) << 16U);
  }
};

template <class T>
inline constexpr bool is_16_bit = sizeof(T) == 2;

template <class T>
inline constexpr bool is_integer = false;
template <>
inline constexpr bool is_integer<Int32> = true;
template <>
inline constexpr bool is_integer<Int64> = true;

namespace detail {
template <class T>
struct Arithmetic {
  using Native = float;
  using Wide = double;
};
template <>
struct Arithmetic<double> {
  using Native = double;
  using Wide = double;
};
template <>
struct Arithmetic<Int32> {
  using Native = unsigned;
  using Wide = unsigned long;
};
template <>
struct Arithmetic<Int64> {
  using Native = unsigned long;
  using Wide = unsigned long;
};
}  // namespace detail

/// What sums and products of T are computed in: float for 16-bit floats, and unsigned for
/// integers, which therefore wrap as NumPy's do and never overflow.
template <class T>
using Compute = typename detail::Arithmetic<T>::Native;

/// The 64-bit counterpart of Compute<T>, for long sums and references.
template <class T>
using Wide = typename detail::Arithmetic<T>::Wide;

/// static_cast that also knows the 16-bit floats.
template <class To, class From>
KP_HOST_DEVICE inline To cast(From from) {
  if constexpr (is_16_bit<To> || is_16_bit<From>) {
    return static_cast<To>(static_cast<float>(from));
  } else {
    return static_cast<To>(from);
  }
}

KP_HOST_DEVICE constexpr Int64 ceil_div(Int64 value, Int64 divisor) {
  return (value + divisor - 1) / divisor;
}

KP_HOST_DEVICE constexpr Int64 round_up(Int64 value, Int64 multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace kp
