// What `run --verify` reports, and its second run, which checks the fused launches.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/print.hpp"
#include "verify/checked_run.hpp"

namespace kp::host {

/// Null unless the action is a step that was checked.
const Verified* verified(const Action& action, const RunReport& report);
std::string verified_text(const Verified& check);
void add_verified(const Verified* check, Json& entry);

/// What --verify finds in the plan that runs without it.
struct GroupChecks {
  std::vector<Row> rows{};
  Json entries = Json::array();
  std::vector<Error> failures{};
};

GroupChecks verify_groups(const Plan& fused, Device& device, Team* team = nullptr);

/// Both runs test the loops and the expectations; one failure at each place is enough.
void add_new_failures(const std::vector<Error>& fused, std::vector<Error>& failures);

}  // namespace kp::host
