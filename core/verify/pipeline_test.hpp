// One pipeline as a regression test, under each implementation that the machine can run.
#pragma once

#include "pipeline/read.hpp"
#include "registry/registry.hpp"
#include "verify/verdict.hpp"

namespace kp::host {

/// Runs in child processes, and writes no file.
std::vector<Verdict> test_pipeline(const std::filesystem::path& file, const Overrides& overrides,
                                   const Registry& registry, const TestScope& scope, bool fuse);

}  // namespace kp::host
