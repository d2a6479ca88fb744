// Constant and random inputs. An element depends only on its index, and is computed with IEEE
// operations alone (unfused: see core/CMakeLists.txt), so every device makes the same bits.
#pragma once

#include <cmath>
#include <cstdint>
#include <kernelpipe/scalar.hpp>

namespace kp::host {

struct Generator {
  enum class Kind : std::uint8_t { fill, uniform, normal };
  Kind kind = Kind::fill;
  double offset = 0;  ///< the constant, `low` or `mean`
  double scale = 1;   ///< `high - low` or `std`
  Int64 integer = 0;  ///< the offset, exactly, for integer dtypes
  std::uint64_t seed = 0;
};

struct RandomBits {
  std::uint64_t first;
  std::uint64_t second;
};

/// Philox4x32-10 on the counter (index, 0), with words in little-endian order.
KP_HOST_DEVICE inline RandomBits philox(std::uint64_t seed, std::uint64_t index) {
  using Bits32 = std::uint32_t;
  Bits32 counter[4] = {static_cast<Bits32>(index), static_cast<Bits32>(index >> 32U), 0, 0};
  Bits32 key[2] = {static_cast<Bits32>(seed), static_cast<Bits32>(seed >> 32U)};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t even = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t odd = std::uint64_t{0xCD9E8D57} * counter[2];
    counter[0] = static_cast<Bits32>(odd >> 32U) ^ counter[1] ^ key[0];
    counter[1] = static_cast<Bits32>(odd);
    counter[2] = static_cast<Bits32>(even >> 32U) ^ counter[3] ^ key[1];
    counter[3] = static_cast<Bits32>(even);
    key[0] += 0x9E3779B9;
    key[1] += 0xBB67AE85;
  }
  return {counter[0] | std::uint64_t{counter[1]} << 32U,
          counter[2] | std::uint64_t{counter[3]} << 32U};
}

namespace generator_detail {

/// The top `bits` bits as a fraction in [0, 1).
KP_HOST_DEVICE inline double fraction(std::uint64_t word, unsigned bits = 53) {
  return static_cast<double>(word >> (64 - bits)) / static_cast<double>(std::uint64_t{1} << bits);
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

/// Box-Muller.
KP_HOST_DEVICE inline double standard_normal(RandomBits bits) {
  return sqrt(-2 * logarithm(1 - fraction(bits.first))) *
         sine(3.141592653589793 * (fraction(bits.second) - 0.5));
}

template <class T>
inline constexpr unsigned significant_bits = sizeof(T) == 8 ? 53 : 24;
template <>
inline constexpr unsigned significant_bits<Half> = 11;
template <>
inline constexpr unsigned significant_bits<BFloat16> = 8;

}  // namespace generator_detail

template <class T>
KP_HOST_DEVICE T generate_element(const Generator& generator, Int64 index) {
  using namespace generator_detail;
  if (generator.kind == Generator::Kind::fill) {
    return is_integer<T> ? cast<T>(generator.integer) : cast<T>(generator.offset);
  }
  const RandomBits bits = philox(generator.seed, index);
  if constexpr (is_integer<T>) {
    return static_cast<T>(generator.integer +
                          bits.first % static_cast<std::uint64_t>(generator.scale));
  } else {
    if (generator.kind == Generator::Kind::normal) {
      return cast<T>(generator.offset + generator.scale * standard_normal(bits));
    }
    const T value =
        cast<T>(generator.offset + generator.scale * fraction(bits.first, significant_bits<T>));
    // Rounding may reach the upper end, which is excluded.
    return cast<double>(value) < generator.offset + generator.scale ? value
                                                                    : cast<T>(generator.offset);
  }
}

}  // namespace kp::host
