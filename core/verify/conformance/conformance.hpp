// Checks every implementation and configuration of one plugin against its operation's reference.
#pragma once

#include "registry/registry.hpp"
#include "verify/verdict.hpp"

namespace kp::host {

/// The plugin's callbacks run only in child processes, unless `scope` forbids those. `operation`
/// narrows the check, if given.
std::vector<Verdict> check_conformance(const Registry& registry, const Plugin& plugin,
                                       const TestScope& scope, const std::string& operation,
                                       std::uint64_t seed);

/// A check that checked nothing must not pass.
void fail_if_all_skipped(std::vector<Verdict>& verdicts, const std::string& subject);

}  // namespace kp::host
