#pragma once

#include <kernelpipe/jit.hpp>

namespace expr::march::gpu {

/// Without an operation or callbacks.
inline kp::ImplementationSpec spec_on(kp::DeviceKind device) {
  return {.name = "march",
          .summary = "streams tiles along the slowest axis, with their neighbours kept on chip",
          .device = device,
          .flags = kp::loop_safe | kp::repeatable | kp::in_place | kp::jit | kp::concurrent};
}

}  // namespace expr::march::gpu
