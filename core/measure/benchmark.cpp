#include "measure/benchmark.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "device/jit.hpp"
#include "execute/executor.hpp"
#include "measure/step_report.hpp"

namespace kp::host {
namespace {

/// Measures each distinct step once.
class StepBench {
public:
  StepBench(Device& device, const BenchmarkOptions& options, const std::vector<const Compute*>& all)
      : device_(device), options_(options) {
    std::vector<const Compute*> distinct;
    std::set<std::string> keys;
    std::ranges::copy_if(all, std::back_inserter(distinct),
                         [&](const Compute* step) { return keys.insert(key_of(*step)).second; });
    count_ = distinct.size();
    if (!options.contest.watchdog.casualties.empty()) return;  // it may have hung just here
    prepare_side_by_side(count_, [&](std::size_t i) {
      options.contest.watchdog.begin("compiling ahead", false);
      const PreparedStep compiled(distinct[i]->task, distinct[i]->offer, device.info());
    });
  }

  /// A step that equals an earlier one gives that one's position as `same_as`.
  Json measure(const Plan& plan, const std::vector<const Compute*>& steps) {
    Json list = Json::array();
    for (const Compute* step : steps) {
      const auto [entry, fresh] = measured_.try_emplace(key_of(*step), list.size(), Contest{});
      auto& [first, contest] = entry->second;
      if (fresh) contest = contest_for(*step, describe(plan, *step));
      list.push_back(describe_step(plan, *step, contest, options_.limits));
      if (fresh) continue;
      list.back()["same_as"] = first;
      list[first]["repeats"] = list[first].value("repeats", 0) + 1;
    }
    return list;
  }

private:
  static std::string key_of(const Compute& step) {
    return signature(step.task) + step.offer.label();
  }

  Contest contest_for(const Compute& step, const std::string& label) const {
    options_.progress(measured_.size() - 1, count_ + 1, label);
    ContestOptions narrowed = options_.contest;
    const std::vector<std::string> names = step.task.operation->implementation_names();
    if (!narrowed.impls.empty() &&
        std::ranges::find_first_of(names, narrowed.impls) == names.end()) {
      narrowed.impls = {step.offer.implementation->name};
    }
    Contest contest = hold_contest(step.task, device_, narrowed, step.offer);
    if (!contest.skipped.empty()) options_.notes(label + " is skipped: " + contest.skipped);
    return contest;
  }

  Device& device_;
  const BenchmarkOptions& options_;
  std::size_t count_ = 0;
  std::map<std::string, std::pair<std::size_t, Contest>> measured_;
};

// Gives the number of distinct steps and groups.
std::size_t add_steps(const Plan& apart, const Plan& whole, Device& device,
                      const BenchmarkOptions& options, Json& report) {
  const std::vector<const Compute*> steps = computes_in(apart.actions);
  std::vector<const Compute*> groups = computes_in(whole.actions);
  std::erase_if(groups, [](const Compute* step) { return !step->task.group; });
  std::vector<const Compute*> all = steps;
  all.insert(all.end(), groups.begin(), groups.end());

  StepBench bench(device, options, all);
  report["steps"] = bench.measure(apart, steps);
  report["groups"] = bench.measure(whole, groups);
  auto made_by = producers(apart);
  std::map<const Compute*, std::string> arms;  // the innermost
  for (const Loop* loop : loops_in(apart.actions)) {
    if (!loop->is_arm()) continue;
    for (const Compute* step : computes_in(loop->body))
      arms[step] = loop->kind == Loop::Kind::if_arm ? "if " + loop->condition->text.text : "else";
  }
  for (std::size_t s = 0; s < steps.size(); ++s) {
    if (arms.contains(steps[s])) report["steps"][s]["under"] = arms[steps[s]];
    for (std::size_t i = 0; i < steps[s]->inputs.size(); ++i)
      report["steps"][s]["inputs"][i]["from_steps"] = made_by[steps[s]->inputs[i]];
  }
  return distinct_steps(report).size();
}

// Totals compare only where this is the same.
std::string operand_types(const Plan& apart) {
  std::string types;
  for (const Compute* step : computes_in(apart.actions)) {
    for (const Operand& input : step->task.inputs) types += " " + to_string(input);
  }
  return types;
}

void add_total(const Plan& whole, Device& device, const ContestOptions& options, Json& report) {
  const Watchdog& watchdog = options.watchdog;
  const std::string stage = "the whole pipeline on" + report.value("operand_types", "");
  if (const auto fate = watchdog.casualties.find(stage); fate != watchdog.casualties.end()) {
    report["total_ms"] = report["total_spread"] = nullptr;
    report["failure"] = fate->second;
    return;
  }
  watchdog.begin(stage, false);
  const Timing total =
      time_plan(whole, device, [&] { watchdog.begin(stage, true); }, options.sustain_seconds);
  watchdog.begin({}, false);
  report["total_ms"] = total.milliseconds;
  report["total_spread"] = total.spread;
  if (total.sustained_milliseconds) report["total_sustained_ms"] = *total.sustained_milliseconds;
}

}  // namespace

void BenchmarkOptions::narrow_to(const std::string& impls, const Registry& registry) {
  const std::vector<std::string> names = split(lowercase(impls), ',');
  for (const std::string& name : names) check_impl_name(registry, name);
  plan.impl = names[0];
  if (!names[0].empty() && names[0] != "auto") contest.impls = names;
}

Timing time_plan(const Plan& plan, Device& device, const Work& announce, double sustain_seconds) {
  const std::size_t copies = copies_for(plan.arena_bytes, device.info());
  std::deque<Executor> executors;
  while (executors.size() < copies) executors.emplace_back(plan, device).load_inputs();
  const bool recordable =
      plan.loop_count == 0 &&
      std::ranges::all_of(computes_in(plan.actions), [&](const Compute* step) {
        const Implementation& implementation = *step->offer.implementation;
        return implementation.device() == plan.device.kind && implementation.has(capturable);
      });
  const Contender whole{[&](std::size_t copy) { executors[copy].enqueue_all(); }, recordable,
                        announce};
  return time_contenders(device, {whole}, copies, sustain_seconds)[0];
}

Json benchmark(const Pipeline& pipeline, const Registry& registry, Device& device,
               const BenchmarkOptions& options) {
  PlanOptions planning = options.plan;
  planning.keep_inputs = true;
  const Plan whole = make_plan(pipeline, registry, planning);
  planning.fuse = planning.must_fit = false;
  const Plan apart = make_plan(pipeline, registry, planning);

  const Limits& limits = options.limits;
  Json report{{"device", to_string(device.info().kind)},
              {"device_name", device.info().name},
              {"pipeline", pipeline.where.file ? pipeline.where.file->name : ""},
              {"description", pipeline.description},
              {"limits",
               {{"copy_gb_per_s", limits.copy_bytes / 1e9},
                {"float32_tflop_per_s", limits.float32_flops / 1e12},
                {"float64_tflop_per_s", limits.float64_flops / 1e12},
                {"tensor_tflop_per_s", limits.tensor_flops / 1e12}}},
              {"steps", Json::array()},
              {"groups", Json::array()},
              {"operand_types", operand_types(apart)}};
  if (device.info().kind == DeviceKind::emulator) report["caveat"] = emulator_times_caveat;
  if (!options.whole_only) {
    const std::size_t measured = add_steps(apart, whole, device, options, report);
    options.progress(measured, measured + 1, "the whole pipeline");
  }
  add_total(whole, device, options.contest, report);
  return report;
}

}  // namespace kp::host
