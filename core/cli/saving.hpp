// What `run` does about `save`: lines as they come, a failed write, and the count at the end.
#pragma once

#include "cli/print.hpp"
#include "cli/shared_flags.hpp"
#include "verify/checked_run.hpp"

namespace kp::host {

/// `flags` must outlive the run.
Saving saving_for(const SharedFlags& flags);

/// Lines such as "u -> movie.gif, 35 frames".
std::string saved_to_text(const Plan& plan, const RunReport& report);
Json saved_to_json(const Plan& plan, const RunReport& report);

}  // namespace kp::host
