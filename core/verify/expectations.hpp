// A pipeline's `expect` section.
#pragma once

#include <map>

#include "pipeline/pipeline.hpp"

namespace kp::host {

/// What is wrong, or nothing if the expectation holds.
std::optional<std::string> check_expectation(const Expectation& expected,
                                             const std::map<std::string, HostTensor>& results);

}  // namespace kp::host
