#pragma once

namespace kp::host {

/// On Ctrl-C, termination or a crash: say so, remove unfinished files and exit.
void install_signal_handlers();

}  // namespace kp::host
