// Temporal blocking: a counted loop whose body a plugin runs many passes at a time.
#pragma once

#include "plan/fuse/grouping.hpp"

namespace kp::host::fusion {

/// `steps` and `appends` are the loop's body. Adds the blocked loop to
/// `into` if a plugin offers that for less than `seconds_a_pass`. Otherwise it only sets
/// Loop::why_not_blocked, and returns false.
bool block_in_time(const Auction& auction, Loop& loop, const std::vector<Member>& steps,
                   const Block& appends, double seconds_a_pass, Block& into);

}  // namespace kp::host::fusion
