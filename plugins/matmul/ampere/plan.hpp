// The staged kernel's tiles, and what each needs of a multiprocessor.
#pragma once

#include "tuned/slicing.hpp"

namespace matmul::staged {

inline int stored_bytes(const Step& step, const Plan& plan) {
  return plan.planes > 0 ? 2 : static_cast<int>(step.element_bytes());
}

/// How much of an operand one cp.async can take.
int copy_bytes(const Step& step, const Plan& plan, int input);

/// As in Side.
bool splits_sectors(const Step& step, const Plan& plan, int input);

/// Enough for the stages, and to keep more than the resident blocks off a multiprocessor.
int shared_bytes(const Step& step, const Plan& plan, const kp_device& device);

/// Gives a plan, whose method and copies are settled, its quickest tile and slices.
Candidate with_best_tile(Plan plan, const Step& step, const kp::Problem& problem);

}  // namespace matmul::staged
