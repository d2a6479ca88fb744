// What the host offers to plugins.
#pragma once

#include <kernelpipe/jit_abi.h>

namespace kp::host {

/// For a Registry.
const kp_host& host_services();

/// Null in a build without CUDA.
const kp_jit_extension* jit_extension();

}  // namespace kp::host
