// Loops in which one exchange serves a whole trip of passes, so that they can be blocked in time.
#pragma once

#include "plan/sharing/region.hpp"

namespace kp::host::sharing {

/// Gives a step's division. `region` holds the steps before it that are not written yet.
using Divider = std::function<std::optional<Division>(Compute& step, const Region& region)>;

/// Writes the loop. False, with nothing written, unless it is counted and its body is one region
/// that needs an exchange.
bool write_in_trips(Holdings& holdings, const Loop& loop, const Distribution& distribution,
                    const Divider& divider);

/// Makes a loop of each step that repeats itself so often that its reach is too deep.
void unfold_repeats(Plan& plan, const Distribution& distribution);

/// The loop's own traits, without its values or its body.
Loop shell_of(const Loop& loop, Holdings& holdings);

}  // namespace kp::host::sharing
