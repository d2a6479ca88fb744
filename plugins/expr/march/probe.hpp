// Probes: steps such as `at(u, 100, 103)` that watch a few cells in every pass.
//
// The marching kernel only keeps the box of cells that a probe may read, pass by pass.
#pragma once

#include "stage.hpp"

namespace expr::march {

/// Adds the probe to the chain, with the histories that it reads.
void add_probe(Chain& chain, const LoneMember& member);

/// Copies from a probe's results to an output of the chain: every pass if it is collected, or else
/// the last.
Program delivery(const Chain& chain, std::size_t output);

}  // namespace expr::march
