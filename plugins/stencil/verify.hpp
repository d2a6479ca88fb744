// What the host needs to judge an implementation's answer.
#pragma once

#include <kernelpipe/declare.hpp>

namespace stencil {

double tolerance(const kp::Problem& problem);
void spot_check(const kp::Problem& problem, kp::Spots& spots);

}  // namespace stencil
