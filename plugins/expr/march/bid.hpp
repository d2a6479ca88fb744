// A group, or a loop of it, and the best ways that a device has to march it.
#pragma once

#include "runner.hpp"

namespace expr::march {

/// Refuses a group that is no chain, or that the device has no room for.
kp::LoopBid bid_to_march(const Group& group, const Passes& passes, const kp_device& device);

/// If not, marching one pass gains nothing on a plain sweep.
bool reads_neighbours(const Group& group);

}  // namespace expr::march
