#include "cli/verification.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/progress_bar.hpp"
#include "report/plan_view.hpp"
#include "verify/compare.hpp"

namespace kp::host {

const Verified* verified(const Action& action, const RunReport& report) {
  const auto found = report.verified.find(std::get_if<Compute>(&action));
  return found == report.verified.end() ? nullptr : &found->second;
}

std::string verified_text(const Verified& check) {
  return fmt::format("error {:.1e} against the reference{}", check.error,
                     check.is_inconclusive() ? std::string(", but ") + why_inconclusive : "");
}

void add_verified(const Verified* check, Json& entry) {
  if (check == nullptr) return;
  entry["error"] = check->error;
  if (check->is_inconclusive()) entry["inconclusive"] = true;
}

GroupChecks verify_groups(const Plan& fused, Device& device, Team* team) {
  GroupChecks checks;
  if (holds_on_all(team, !has_groups(fused))) return checks;
  ProgressBar bar;
  const RunReport report = run_checked(fused, device,
                                       {.verify = true,
                                        .progress = bar.callback(),
                                        .notes = print_note,
                                        .groups_only = true,
                                        .team = team});
  checks.failures = report.failures;
  const Json steps = plan_to_json(fused, [&](const Action& action, Json& entry) {
    const Verified* check = verified(action, report);
    add_verified(check, entry);
    entry["correct"] = check != nullptr ? Json(!check->wrong) : Json();
    const auto* step = std::get_if<Compute>(&action);
    if (step == nullptr || !step->task.group) return;
    checks.rows.push_back({describe(fused, *step), step->offer.label(),
                           check != nullptr ? verified_text(*check) : "not verified"});
    for (const std::string& member : member_labels(step->task))
      checks.rows.push_back({"  | " + member});
  })["steps"];
  for (const Json& step : steps) {
    if (!step["fused"].empty()) checks.entries.push_back(step);
  }
  return checks;
}

void add_new_failures(const std::vector<Error>& fused, std::vector<Error>& failures) {
  std::set<std::string> places;
  for (const Error& failure : failures) places.insert(to_string(failure.location()));
  for (const Error& failure : fused) {
    if (places.contains(to_string(failure.location()))) continue;
    failures.emplace_back(failure.exit(), std::string("with fusion, ") + failure.what(),
                          failure.location(), failure.hint());
  }
}

}  // namespace kp::host
