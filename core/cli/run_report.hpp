// What `run` prints.
#pragma once

#include "cli/verification.hpp"

namespace kp::host {

void print_run(const std::string& file, const Plan& plan, const RunReport& report,
               const GroupChecks& groups, bool verify);
Json run_to_json(const Plan& plan, const RunReport& report, const GroupChecks& groups, bool verify);

}  // namespace kp::host
