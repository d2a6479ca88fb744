// Asking a step's operation how ranks can share it, and for the step that one slab runs.
#pragma once

#include "plan/plan.hpp"

namespace kp::host::sharing {

/// Rows on which steps run.
struct Window {
  Rows held;
  Rows own;  ///< where their results are right, and no other window answers for them
};

struct Division {
  Partition partition{};  ///< with neither `repeats` nor `settings`
  std::string repeats{};
  std::vector<std::int32_t> is_large{};

  Int64 reach() const;
  bool gives_rows() const { return partition.join == Join::rows; }
};

/// Sets `refusal` if there is none.
std::optional<Division> divide(const Task& task, std::vector<std::int32_t> is_large,
                               const Ranks& ranks, const DeviceInfo& device, std::string& refusal);

/// None if the window is idle.
std::optional<Task> task_for(const Task& whole, const Division& division, const Window& window);

/// A copy that remembers the user's step, however it is changed.
Task part_of(const Task& whole);

/// Replaces one parameter. The outputs are not inferred again.
void set_parameter(Task& task, const std::string& name, const std::string& value);

}  // namespace kp::host::sharing
