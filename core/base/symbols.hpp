#pragma once

#include <string>

namespace kp::host {

/// A function's name and template arguments, without its namespaces and parameters.
std::string short_name(const std::string& mangled);

}  // namespace kp::host
