// What the reference tells the host about the results of others.
#pragma once

#include "operations.hpp"

namespace expr {

/// The absolute error that other math libraries and other orders of summation explain.
double tolerance(const Program& program, const kp::Problem& problem);

void spot_check(const Program& program, const kp::Problem& problem, kp::Spots& spots);

}  // namespace expr
