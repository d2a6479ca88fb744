// When each value is written and last read, on one clock that ticks once an action.
#pragma once

#include "plan/plan.hpp"

namespace kp::host {

struct Lifetime {
  std::size_t first = 0;
  std::size_t last = 0;
  std::size_t depth = 0;  ///< how many loops enclose its definition
};

struct Lifetimes {
  std::vector<Lifetime> values;
  std::map<const Action*, Lifetime> actions;
};

/// A value that a loop reads from outside lives until that loop ends, and a base as long as its
/// views.
Lifetimes find_lifetimes(const Plan& plan, bool keep_inputs);

}  // namespace kp::host
