// A pipeline's benchmark, as the JSON document that `bench --json` prints. The terminal's table,
// the HTML page and the comparison with a baseline all read that one document.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "measure/contest.hpp"
#include "measure/limits.hpp"
#include "plan/planner.hpp"

namespace kp::host {

using Json = nlohmann::ordered_json;

struct BenchmarkOptions {
  PlanOptions plan{};
  ContestOptions contest{};
  Limits limits{};
};

Json benchmark(const Pipeline& pipeline, const Registry& registry, Device& device,
               const BenchmarkOptions& options);

/// The whole plan as `run` executes it, with its inputs resident. It must keep its inputs.
Timing time_plan(const Plan& plan, Device& device);

/// Such as "shared[tile=16]", for an entry of a step's `results`.
std::string result_label(const Json& result);

/// The columns of a step's table, and a result's row in it.
std::vector<std::string> result_titles(const Json& step);
std::vector<std::string> result_cells(const Json& result);

/// Each result of a benchmark, or of its sweep, that disagreed with the reference.
std::vector<std::string> wrong_results(const Json& report);

}  // namespace kp::host
