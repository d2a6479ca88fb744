// The numbers of `random` inputs. They take IEEE operations alone, so every device makes the same
// bits if multiplies and adds are not contracted. Like scalar.hpp, this serves the host compiler,
// nvcc and NVRTC alike.
#pragma once

#include <kernelpipe/scalar.hpp>
#ifndef __CUDACC_RTC__
#include <math.h>  // NOLINT(modernize-deprecated-headers): the overloads must be global, as in CUDA
#endif

namespace kp {

using Bits64 = unsigned long;

struct RandomBits {
  Bits64 first;
  Bits64 second;
};

/// Philox4x32-10 on the counter (index, 0), with words in little-endian order.
KP_HOST_DEVICE inline RandomBits philox(Bits64 seed, Bits64 index) {
  using Bits32 = unsigned;
  Bits32 counter[4] = {static_cast<Bits32>(index), static_cast<Bits32>(index >> 32U), 0, 0};
  Bits32 key[2] = {static_cast<Bits32>(seed), static_cast<Bits32>(seed >> 32U)};
  for (int round = 0; round < 10; ++round) {
    const Bits64 even = Bits64{0xD2511F53} * counter[0];
    const Bits64 odd = Bits64{0xCD9E8D57} * counter[2];
    counter[0] = static_cast<Bits32>(odd >> 32U) ^ counter[1] ^ key[0];
    counter[1] = static_cast<Bits32>(odd);
    counter[2] = static_cast<Bits32>(even >> 32U) ^ counter[3] ^ key[1];
    counter[3] = static_cast<Bits32>(even);
    key[0] += 0x9E3779B9;
    key[1] += 0xBB67AE85;
  }
  return {counter[0] | Bits64{counter[1]} << 32U, counter[2] | Bits64{counter[3]} << 32U};
}

namespace detail {

/// The top `bits` bits as a fraction in [0, 1).
KP_HOST_DEVICE inline double fraction(Bits64 word, unsigned bits = 53) {
  return static_cast<double>(word >> (64 - bits)) / static_cast<double>(Bits64{1} << bits);
}

// The math libraries of CPUs and GPUs differ in the last bit, hence these two series.
KP_HOST_DEVICE inline double logarithm(double x) {
  int exponent = 0;
  double mantissa = frexp(x, &exponent);
  if (mantissa < 0.7071067811865476) {
    mantissa *= 2;
    --exponent;
  }
  const double s = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int n = 21; n >= 1; n -= 2) series = series * (s * s) + 1.0 / n;
  return 2 * s * series + exponent * 0.6931471805599453;
}

/// For |x| up to pi / 2.
KP_HOST_DEVICE inline double sine(double x) {
  double series = 1;
  for (int n = 21; n >= 3; n -= 2) series = 1 - series * (x * x) * (1.0 / (n * (n - 1)));
  return x * series;
}

template <class T>
inline constexpr unsigned significant_bits = sizeof(T) == 8 ? 53 : 24;
template <>
inline constexpr unsigned significant_bits<Half> = 11;
template <>
inline constexpr unsigned significant_bits<BFloat16> = 8;

}  // namespace detail

/// In [0, 1), and exact in the float type T.
template <class T>
KP_HOST_DEVICE double standard_uniform(RandomBits bits) {
  return detail::fraction(bits.first, detail::significant_bits<T>);
}

/// Box-Muller.
KP_HOST_DEVICE inline double standard_normal(RandomBits bits) {
  using namespace detail;
  return sqrt(-2 * logarithm(1 - fraction(bits.first))) *
         sine(3.141592653589793 * (fraction(bits.second) - 0.5));
}

}  // namespace kp
