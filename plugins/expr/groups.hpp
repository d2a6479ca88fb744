// The steps that the host offers, as formulas.
#pragma once

#include <kernelpipe/loop_bid.hpp>

#include "language/lower.hpp"

namespace expr {

/// Throws a kp::Obstacle for a step that is no expression.
Group group_of(const kp::Group& offered);

}  // namespace expr
