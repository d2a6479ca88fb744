// The host's side of advice_abi.h.
#pragma once

#include "registry/task.hpp"

namespace kp::host {

/// What the operation's plugin has to say about a valid task; empty for nothing.
std::string advice_on(const Task& task);

}  // namespace kp::host
