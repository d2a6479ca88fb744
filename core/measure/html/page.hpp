#pragma once

#include "measure/benchmark.hpp"

namespace kp::host::html {

/// A benchmark as one page with no script and no outside resource.
std::string benchmark_page(const Json& report);

}  // namespace kp::host::html
