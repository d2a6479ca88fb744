// Which names a stretch of steps reads and writes.
#pragma once

#include <map>

#include "pipeline/pipeline.hpp"

namespace kp::host {

/// Each name, with one place that mentions it.
using Names = std::map<std::string, Location>;

/// Turns the names whose values are needed after `step` into those needed before it.
void step_back(const Step& step, Names& live);

/// The names needed at the start of a pass, the test of `while` included, given those needed at
/// its end.
Names live_before_pass(const LoopStep& loop, Names live);

Names written_by(const std::vector<Step>& steps);

inline bool surely_runs(const LoopStep& loop) { return loop.repeat > 0 && !loop.condition; }

}  // namespace kp::host
