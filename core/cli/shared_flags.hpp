// The flags that commands share, and what they open.
#pragma once

#include "api/context.hpp"
#include "cli/command.hpp"
#include "device/device.hpp"
#include "pipeline/read.hpp"
#include "plan/planner.hpp"

namespace kp::host {

struct SharedFlags {
  std::string device = "auto";
  std::string impl;
  std::string output_folder;
  std::vector<std::string> plugin_paths;
  Overrides given;
  bool confine = false;
  bool no_fuse = false;
  bool json = false;

  /// `own`, then --plugin-path and --json.
  std::vector<Flag> with_basic_flags(std::vector<Flag> own);
  /// `own`, then every shared flag.
  std::vector<Flag> with_pipeline_flags(std::vector<Flag> own);

  Overrides overrides() const;
  Context open_context() const;
  std::unique_ptr<Device> open() const;
  PlanOptions plan_options(const DeviceInfo& info) const;
};

/// A flag's value, which must be a whole number within these bounds.
Int64 parse_count(const std::string& text, const char* flag, Int64 least,
                  Int64 most = 1'000'000'000);

}  // namespace kp::host
