#include "measure/tuner.hpp"

#include <algorithm>

#include "plan/tuning_record.hpp"

namespace kp::host {

std::vector<TunedStep> tune(const Plan& plan, Device& device, const std::string& only) {
  std::vector<TunedStep> tuned;
  std::map<std::string, Contest> contests;  // equal steps are measured once
  for (const Compute* step : computes_in(plan.actions)) {
    const auto [entry, fresh] = contests.try_emplace(tuning_key(step->task, plan.device));
    ContestOptions options{.every_config = true, .this_device_only = true};
    if (step->task.operation->find(only, plan.device.kind) != nullptr) options.impls = {only};
    if (fresh) entry->second = hold_contest(step->task, device, options);
    TunedStep& result = tuned.emplace_back(TunedStep{.op = step->task.operation->name,
                                                     .label = describe(plan, *step),
                                                     .step_numbers = step->step_numbers,
                                                     .contest = entry->second,
                                                     .is_fused = step->task.group != nullptr,
                                                     .is_named = step->impl.has_value()});
    const std::vector<Placing>& placings = result.contest.placings;
    const auto best = std::ranges::find_if(placings, &Placing::is_admissible);
    if (best == placings.end()) continue;
    result.winner = best->offer;
    result.recorded = remember_winner(
        step->task, plan.device,
        {best->offer.implementation->name, best->offer.config, best->timing.milliseconds});
  }
  return tuned;
}

}  // namespace kp::host
