// A plan's steps, as `run` and `check` both show them.
#pragma once

#include "plan/plan.hpp"
#include "report/format.hpp"

namespace kp::host {

/// One row for each step and loop, indented by depth. `more` gives the cells after the
/// description, the result's type and the implementation.
std::vector<Row> plan_rows(const Plan& plan, const std::function<Row(const Action&)>& more);

/// `device`, `device_name`, `steps` and `loops`. `more` adds to each step and loop.
Json plan_to_json(const Plan& plan, const std::function<void(const Action&, Json&)>& more);

/// What `check` shows. `writes` are the files that a run would write.
std::string check_text(const Plan& plan, const std::vector<std::filesystem::path>& writes);
Json check_json(const Plan& plan, const std::vector<std::filesystem::path>& writes);

/// Such as "cuda (NVIDIA H100 80GB HBM3)".
std::string describe_device(const DeviceInfo& device);

}  // namespace kp::host
