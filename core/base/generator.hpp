// Constant and random inputs. An element depends only on its index, and every device makes the
// same bits.
#pragma once

#include <cstdint>
#include <kernelpipe/random.hpp>

namespace kp::host {

struct Generator {
  enum class Kind : std::uint8_t { fill, uniform, normal };
  Kind kind = Kind::fill;
  double offset = 0;  ///< the constant, `low` or `mean`
  double scale = 1;   ///< `high - low` or `std`
  Int64 integer = 0;  ///< the offset, exactly, for integer dtypes
  std::uint64_t seed = 0;
  Int64 first = 0;  ///< the number of the tensor's first element
};

template <class T>
KP_HOST_DEVICE T generate_element(const Generator& generator, Int64 index) {
  if (generator.kind == Generator::Kind::fill) {
    return is_integer<T> ? cast<T>(generator.integer) : cast<T>(generator.offset);
  }
  const RandomBits bits = philox(generator.seed, generator.first + index);
  if constexpr (is_integer<T>) {
    return static_cast<T>(generator.integer +
                          bits.first % static_cast<std::uint64_t>(generator.scale));
  } else {
    if (generator.kind == Generator::Kind::normal) {
      return cast<T>(generator.offset + generator.scale * standard_normal(bits));
    }
    const T value = cast<T>(generator.offset + generator.scale * standard_uniform<T>(bits));
    // Rounding may reach the upper end, which is excluded.
    return cast<double>(value) < generator.offset + generator.scale ? value
                                                                    : cast<T>(generator.offset);
  }
}

}  // namespace kp::host
