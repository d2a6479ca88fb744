#pragma once

#include <string>

#include "plan/ranks.hpp"

namespace kp::host {

/// On Ctrl-C, termination or a crash: say so, remove unfinished files and exit.
void install_signal_handlers();

/// For one of the processes that a launcher started. Its crash is reported by name, the first
/// answers an interrupt for all, and the launcher's end counts as one.
void handle_signals_as_rank(const std::string& name, const Ranks& ranks);

}  // namespace kp::host
