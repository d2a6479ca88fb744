// Every candidate for one task, checked against the reference and then timed, on random data.
#pragma once

#include "measure/stopwatch.hpp"
#include "registry/task.hpp"
#include "verify/compare.hpp"

namespace kp::host {

struct ContestOptions {
  std::vector<std::string> impls{};  ///< empty: all
  bool every_config = false;
  bool this_device_only = false;  ///< else a GPU's table has the CPU's too, where they are quick
};

struct Placing {
  Offer offer{};
  Timing timing{};
  std::optional<Comparison> check{};  ///< none if the operation has no reference

  /// A negative priority marks a baseline, which runs only where a step names it.
  bool is_baseline() const { return offer.support.priority < 0; }
  bool is_admissible() const { return check && check->passed() && !is_baseline(); }
  bool is_wrong() const { return check && !check->passed(); }
};

struct Absence {
  std::string label{};
  std::string reason{};
};

struct Contest {
  std::vector<Placing> placings{};
  std::vector<Absence> absent{};
  bool sampled = false;  ///< only some elements were checked
};

/// `pinned` takes part too, if it has a configuration.
Contest hold_contest(const Task& task, Device& device, const ContestOptions& options,
                     const Offer& pinned = {});

}  // namespace kp::host
