// How a measurement says what it is doing, so that a hang can be laid at the right door.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace kp::host {

/// By default nobody watches.
struct Watchdog {
  /// Starts the clock anew. `stage` names one run of a candidate, or else some slower work, such as
  /// a reference. It is empty for work that cannot be left out.
  std::function<void(const std::string& stage, bool is_one_run)> begin = [](auto&, bool) {};
  /// Stages that did not end in earlier attempts, with what became of each. They are left out.
  std::map<std::string, std::string> casualties{};
};

/// Told of each distinct step before it is measured.
using StepProgress = std::function<void(std::size_t index, std::size_t count, const std::string&)>;

}  // namespace kp::host
