// What the host offers to plugins.
#pragma once

#include <kernelpipe/jit_abi.h>

namespace kp::host {

/// For a Registry.
const kp_host& host_services();

}  // namespace kp::host
