// One step's entry in a benchmark's JSON.
#pragma once

#include "measure/benchmark.hpp"

namespace kp::host {

Json describe_step(const Plan& plan, const Compute& step, const Contest& contest,
                   const Limits& limits);

/// For each value, the steps that make it, round loops too: the edges of the graph.
std::map<ValueId, std::vector<std::size_t>> producers(const Plan& plan);

}  // namespace kp::host
