#pragma once

#include <kernelpipe/abi.h>

// Each plugin keeps its own declarations and host, however it was compiled.
#define KP_LOCAL __attribute__((visibility("hidden")))

namespace kp::detail {

KP_LOCAL inline const kp_host*& host() {
  static const kp_host* loader = nullptr;
  return loader;
}

}  // namespace kp::detail
