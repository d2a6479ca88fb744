// What a rank sends and receives, for reports.
#pragma once

#include "plan/plan.hpp"
#include "report/format.hpp"

namespace kp::host {

/// A row for an action that talks to other ranks; empty for any other.
Row traffic_row(const Plan& plan, const Action& action);

/// Over the whole run, with every loop making all its passes.
std::string traffic_text(const Plan& plan);
Json traffic_json(const Plan& plan);

}  // namespace kp::host
