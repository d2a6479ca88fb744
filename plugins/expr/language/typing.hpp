// NumPy's promotion rules, as explicit conversions.
#pragma once

#include "builder.hpp"
#include "formula.hpp"

namespace expr {

struct Typed {
  Id id = 0;
  bool weak = false;  ///< a literal or a truth: it takes the type of what it meets
};

/// Builds one operator of a formula. Comparisons and logic come down to the few that apply.hpp has.
Typed apply_typed(Builder& builder, const Formula& formula, Op op, std::vector<Typed> arguments);

}  // namespace expr
