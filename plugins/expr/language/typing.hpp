// NumPy's promotion rules, as explicit conversions.
#pragma once

#include "builder.hpp"
#include "formula.hpp"

namespace expr {

/// What is known of a value from its own formula. Fusion may show that an input is a constant,
/// and that must change no type.
struct Typed {
  Id id = 0;
  bool weak = false;   ///< a literal or a truth: it takes the type of what it meets
  bool fixed = false;  ///< made of literals and `size` alone
  /// The 16-bit dtype of the tensor that it was picked from, with no arithmetic since.
  std::optional<DType> stored{};
};

/// Builds one operator of a formula. Comparisons and logic come down to the few that apply.hpp has.
Typed apply_typed(Builder& builder, const Formula& formula, Op op, std::vector<Typed> arguments);

/// An int32 truth: where a power of two integers is a fraction, or a constant's power overflows.
Id leaves_integers(Builder& builder, Typed base, Typed exponent);

}  // namespace expr
