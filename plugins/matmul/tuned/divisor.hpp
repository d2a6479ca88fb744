// A GPU has no instruction that divides, and a short kernel feels each 25 that stand in for one.
// A divisor known at launch needs only a multiplication and a shift.
#pragma once

#include <kernelpipe/scalar.hpp>

#include "standard.hpp"

namespace matmul {

/// For numbers under 2^31.
class Divisor {
public:
  struct Result {
    unsigned quotient;
    unsigned remainder;
  };

  /// Nothing is divided by 0, so that counts as 1.
  explicit Divisor(unsigned value) : value_(value > 0 ? value : 1) {
    while (1U << shift_ < value_) ++shift_;
    // 2^(32 + shift) / value, rounded up, less the 2^32 that divide() adds back.
    multiplier_ =
        static_cast<unsigned>((std::uint64_t{(1U << shift_) - value_} << 32) / value_ + 1);
  }

  KP_HOST_DEVICE unsigned value() const { return value_; }

  KP_HOST_DEVICE Result divide(unsigned number) const {
    const auto high = static_cast<unsigned>(std::uint64_t{number} * multiplier_ >> 32);
    const unsigned quotient = (high + number) >> shift_;
    return {quotient, number - quotient * value_};
  }

private:
  unsigned value_;
  unsigned shift_ = 0;
  unsigned multiplier_;
};

}  // namespace matmul
