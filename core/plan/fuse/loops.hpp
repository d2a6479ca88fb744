// Fusion across the end of a pass, for a loop whose body is one run of steps.
#pragma once

#include "plan/fuse/grouping.hpp"

namespace kp::host::fusion {

/// Moves a group that opens a pass and makes only scalars to the end of the pass before, where it
/// can join the group that makes its inputs. Its scalars are then carried round, and `before` gets
/// the steps that make them for the first pass. Does nothing unless that saves time.
void compute_ahead(const Auction& auction, Loop& loop, Grouping& body, const Values& wanted,
                   Block& before);

}  // namespace kp::host::fusion
