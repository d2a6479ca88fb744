// What the host needs to judge an implementation's answer.
#pragma once

#include "window.hpp"

namespace stencil {

double tolerance(const kp::Problem& problem);
void spot_check(const kp::Problem& problem, kp::Spots& spots);

/// spot_check() for any window on the first input.
void check_boxes(const kp::Problem& problem, const Window& window, kp::Spots& spots);

}  // namespace stencil
