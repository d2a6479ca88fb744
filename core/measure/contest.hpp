// Every candidate for one task, on random data: checked, timed, and checked again on other data.
#pragma once

#include "measure/stopwatch.hpp"
#include "measure/watchdog.hpp"
#include "registry/task.hpp"
#include "verify/compare.hpp"

namespace kp::host {

struct ContestOptions {
  std::vector<std::string> impls{};  ///< empty: all
  bool every_config = false;
  bool this_device_only = false;  ///< else a GPU's table has the CPU's too, where they are quick
  Watchdog watchdog{};
  double sustain_seconds = 0;
};

struct Placing {
  Offer offer{};
  Timing timing{};
  std::optional<Comparison> check{};  ///< the worst; none if there is no reference
  std::vector<KernelUse> kernels{};   ///< on a GPU, if it can be recorded

  /// A negative priority marks a baseline, which runs only where a step names it.
  bool is_baseline() const { return offer.support.priority < 0; }
  /// Where the tolerance proves nothing, the result must be near the reference's all the same.
  bool is_proven() const {
    return check && check->passed() && (!check->inconclusive || check->relative_error() < 0.05);
  }
  bool is_admissible() const { return is_proven() && !is_baseline(); }
  bool is_wrong() const { return check && !check->passed(); }
};

struct Absence {
  std::string label{};
  std::string reason{};
  bool failed = false;  ///< it hung or crashed
};

struct Contest {
  std::vector<Placing> placings{};
  std::vector<Absence> absent{};
  bool sampled = false;     ///< only some elements were checked
  std::string unchecked{};  ///< why none were, if so
  std::string skipped{};    ///< why nothing was run, if so
};

/// `pinned` takes part too, if it has a configuration.
Contest hold_contest(const Task& task, Device& device, const ContestOptions& options,
                     const Offer& pinned = {});

}  // namespace kp::host
