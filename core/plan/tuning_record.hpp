// What `tune` remembers: one small JSON file for each task on each device, so that writers never
// conflict and damage costs one entry.
#pragma once

#include <filesystem>

#include "registry/task.hpp"

namespace kp::host {

struct Winner {
  std::string impl{};
  std::string config{};
  double milliseconds = 0;
};

/// All that the winner depends on: plugin contents, device, driver, types and parameters, and
/// for a fused task those of its members. `flags` narrows the race to implementations that have
/// them.
std::string tuning_key(const Task& task, const DeviceInfo& device, unsigned flags = 0);

/// Nothing for a missing, damaged or newer record.
std::optional<Winner> recall_winner(const Task& task, const DeviceInfo& device, unsigned flags = 0);

/// False if the record cannot be written.
bool remember_winner(const Task& task, const DeviceInfo& device, const Winner& winner,
                     unsigned flags = 0);

std::filesystem::path tuning_folder();

}  // namespace kp::host
