#include "measure/tuner.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "plan/tuning_record.hpp"

namespace kp::host {

std::vector<TunedStep> tune(const Plan& plan, Device& device, const std::string& only,
                            const Watchdog& watchdog, const StepProgress& progress) {
  if (device.info().kind == DeviceKind::emulator)
    reject({}, "the emulator's times say nothing about a GPU's", "tune on cuda or cpu");
  std::vector<TunedStep> tuned;
  std::map<std::string, Contest> contests;  // equal steps are measured once
  std::set<std::string> distinct;
  for (const Compute* step : computes_in(plan.actions)) distinct.insert(signature(step->task));
  for (const Compute* step : computes_in(plan.actions)) {
    const auto [entry, fresh] = contests.try_emplace(signature(step->task));
    if (fresh) progress(contests.size() - 1, distinct.size(), describe(plan, *step));
    ContestOptions options{.every_config = true, .this_device_only = true, .watchdog = watchdog};
    if (step->task.operation->find(only, plan.device.kind) != nullptr) options.impls = {only};
    if (fresh) entry->second = hold_contest(step->task, device, options);
    TunedStep& result = tuned.emplace_back(TunedStep{.op = step->task.operation->name,
                                                     .label = describe(plan, *step),
                                                     .task = step->task,
                                                     .step_numbers = step->step_numbers,
                                                     .contest = entry->second,
                                                     .needed_flags = step->needed_flags,
                                                     .is_fused = step->task.group != nullptr,
                                                     .is_named = step->impl.has_value()});
    // The best of all is recorded too, for the same step outside such a loop.
    for (const unsigned flags : std::set{0U, step->needed_flags}) {
      const std::vector<Placing>& placings = result.contest.placings;
      const auto best = std::ranges::find_if(placings, [&](const Placing& any) {
        return any.is_admissible() && any.offer.implementation->has(flags);
      });
      if (best == placings.end()) break;
      result.winner = best->offer;
      result.recorded = remember_winner(
          step->task, plan.device,
          {best->offer.implementation->name, best->offer.config, best->timing.milliseconds}, flags);
    }
  }
  return tuned;
}

void note_unrecorded(const std::vector<TunedStep>& steps, const Notes& notes) {
  if (std::ranges::all_of(steps,
                          [](const TunedStep& step) { return step.recorded || !step.winner; }))
    return;
  notes("warning: cannot write to " + in_quotes(tuning_folder().string()) +
        ", so the winners are not remembered; set KERNELPIPE_CACHE_DIR, or use --pin");
}

}  // namespace kp::host
