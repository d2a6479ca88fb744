// A benchmark against an earlier one.
#pragma once

#include <filesystem>

#include "measure/benchmark.hpp"

namespace kp::host {

/// Reads what `bench --json` printed, and rejects anything else.
Json read_baseline(const std::filesystem::path& path);

/// Each time that is slower than the baseline's by more than the noise of both. Rejects a baseline
/// that has nothing in common with the report.
std::vector<std::string> find_slowdowns(const Json& report, const Json& baseline,
                                        const Notes& notes);

}  // namespace kp::host
