#pragma once

#include <string>

namespace kp::host {

/// On Ctrl-C, termination or a crash: say so, remove unfinished files and exit.
void install_signal_handlers();

/// For one of several processes: its crash is reported by name, and an interrupt by one of them.
void name_this_process(const std::string& name, bool reports_interrupts);

}  // namespace kp::host
