// The reference of a fused task: its members, replayed one by one on the host.
#pragma once

#include "verify/reference.hpp"

namespace kp::host {

struct Replayed {
  HostTensor value{};
  double allowance = 0;  ///< its own member's, plus what those before it may have passed on
};

/// Why the task cannot be replayed here; empty if it can.
std::string why_no_replay(const Task& fused);

/// One for each of the task's outputs.
std::vector<Replayed> replay_members(const Task& fused, const HostTensors& inputs);

}  // namespace kp::host
