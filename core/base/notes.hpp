// Remarks for the user that are not errors. Only the command line prints them.
#pragma once

#include <functional>
#include <string>

namespace kp::host {

using Notes = std::function<void(const std::string&)>;

inline void ignore_note(const std::string& /*note*/) {}

}  // namespace kp::host
