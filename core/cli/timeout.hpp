// --timeout, for the commands that measure.
#pragma once

#include "cli/shared_flags.hpp"
#include "measure/watchdog.hpp"

namespace kp::host {

struct MeasuringFlags : SharedFlags {
  std::string timeout;

  /// `own`, --timeout, then every shared flag.
  std::vector<Flag> with_measuring_flags(std::vector<Flag> own);

  /// With --timeout, `command` runs in a child process, since nothing else stops a kernel. Each
  /// time that a stage hangs or crashes, it starts again without that stage.
  Exit watched(const std::function<Exit(const Watchdog&)>& command) const;
};

}  // namespace kp::host
