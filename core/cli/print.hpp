// Text for the terminal.
#pragma once

#include <functional>

#include "report/format.hpp"

namespace kp::host {

/// On stdout, with control characters made harmless.
void print(const std::string& text);
void print_json(const Json& document);

void print_note(const std::string& note);
void silence_notes();
void print_error(const Error& error);

/// Says which of `count` steps is being measured: on a terminal in one line, which the next output
/// erases.
void print_progress(std::size_t index, std::size_t count, const std::string& label);

/// Runs a command, and prints whatever it throws.
Exit reporting_errors(bool json, const std::function<Exit()>& command);

}  // namespace kp::host
