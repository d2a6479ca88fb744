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
  bool whole_only = false;
  StepProgress progress = [](std::size_t, std::size_t, const std::string&) {};
  Notes notes = ignore_note;

  /// Takes names between commas. The first runs the whole pipeline.
  void narrow_to(const std::string& impls, const Registry& registry);
};

Json benchmark(const Pipeline& pipeline, const Registry& registry, Device& device,
               const BenchmarkOptions& options);

/// The whole plan as `run` executes it, with its inputs resident. It must keep its inputs.
Timing time_plan(
    const Plan& plan, Device& device, const Work& announce = [] {}, double sustain_seconds = 0);

/// Such as "shared[tile=16]", for an entry of a step's `results`.
std::string result_label(const Json& result);

/// The columns of a step's table, and a result's row in it.
std::vector<std::string> result_titles(const Json& step);
std::vector<std::string> result_cells(const Json& result);

/// "WRONG", a warning, or nothing.
/// Titles, and then a row for each kernel of each result; nothing if no kernel is known.
std::vector<std::vector<std::string>> kernel_rows(const Json& step);
std::string result_remark(const Json& result);

/// The steps and then the groups, leaving out each that equals an earlier one.
std::vector<const Json*> distinct_steps(const Json& report);
/// Its label, with its members if it is fused, and how many others it stands for.
std::string step_title(const Json& step);
/// The time of the whole pipeline, or why there is none.
std::string total_text(const Json& report);

/// Whatever in a benchmark, or in its sweep, disagreed with the reference or did not end.
std::vector<std::string> wrong_results(const Json& report);

}  // namespace kp::host
