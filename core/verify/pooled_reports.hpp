#pragma once

#include "verify/checked_run.hpp"

namespace kp::host {

/// Leaves the first rank with the slowest rank's time, and with one failure for each place where
/// any rank had one. The others keep none.
void pool_reports(Team& team, const Plan& plan, RunReport& report);

}  // namespace kp::host
