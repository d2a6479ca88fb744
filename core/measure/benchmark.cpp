#include "measure/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "execute/executor.hpp"
#include "plan/tuning_record.hpp"

namespace kp::host {
namespace {

DType arithmetic_dtype(const Task& task) {
  return task.inputs.empty() ? task.outputs[0].dtype : task.inputs[0].dtype;
}

Json describe_placing(const Placing& placing, const Contest& contest, const Task& task,
                      DeviceKind device, const Limits& limits) {
  const Offer& offer = placing.offer;
  const double milliseconds = placing.timing.milliseconds;
  const Cost cost = cost_of(task);
  Json result{{"impl", offer.implementation->name},
              {"config", offer.config},
              {"device", to_string(offer.implementation->device())},
              {"ms", milliseconds},
              {"spread", placing.timing.spread},
              {"samples", placing.timing.samples},
              {"gb_per_s", cost.bytes / milliseconds / 1e6},
              {"tflop_per_s", cost.flops / milliseconds / 1e9},
              {"share_of_limit", nullptr},
              {"speedup_over_naive", nullptr},
              {"error", nullptr},
              {"correct", nullptr},
              {"workspace_bytes", offer.workspace_bytes}};
  if (offer.implementation->device() == device) {
    result["share_of_limit"] =
        limits.least_milliseconds(cost, arithmetic_dtype(task), offer.support.tensor_core_cost) /
        milliseconds;
  }
  for (const Placing& other : contest.placings) {
    if (other.offer.label() == "naive")
      result["speedup_over_naive"] = other.timing.milliseconds / milliseconds;
  }
  if (placing.check) {
    result["error"] = placing.check->relative_error();
    result["correct"] = placing.check->passed();
    if (placing.is_wrong()) result["failure"] = placing.check->summary();
  }
  return result;
}

Json describe_step(const Plan& plan, const Compute& step, const Contest& contest,
                   const Limits& limits) {
  const Cost cost = cost_of(step.task);
  Json json{{"op", step.task.operation->name},
            {"label", describe(plan, step)},
            {"chosen", step.offer.label()},
            {"inputs", Json::array()},
            {"outputs", Json::array()},
            {"bytes", cost.bytes},
            {"flops", cost.flops},
            {"sampled", contest.sampled},
            {"results", Json::array()},
            {"skipped", Json::array()}};
  for (const Operand& input : step.task.inputs) {
    json["inputs"].push_back({{"name", input.name}, {"type", to_string(input)}});
  }
  for (const ValueId value : step.outputs) {
    const Operand& output = plan.values[value].type;
    json["outputs"].push_back({{"name", output.name}, {"type", to_string(output)}});
  }
  for (const Placing& placing : contest.placings) {
    json["results"].push_back(
        describe_placing(placing, contest, step.task, plan.device.kind, limits));
  }
  for (const Absence& absence : contest.absent) {
    json["skipped"].push_back({{"impl", absence.label}, {"reason", absence.reason}});
  }
  return json;
}

// For each step, the steps whose outputs it reads, round loops too: the edges of the graph.
std::map<ValueId, std::vector<std::size_t>> producers(const Plan& plan) {
  std::map<ValueId, std::vector<std::size_t>> made_by;
  std::size_t index = 0;
  for (const Compute* step : computes_in(plan.actions)) {
    for (const ValueId output : step->outputs) made_by[output] = {index};
    ++index;
  }
  const auto inherit = [&](ValueId heir, ValueId from) {
    for (const std::size_t maker : std::vector(made_by[from])) {
      if (std::ranges::count(made_by[heir], maker) == 0) made_by[heir].push_back(maker);
    }
  };
  // A value may pass through several copies and carries before a step reads it.
  constexpr int longest_relay = 8;
  const std::vector<const Loop*> loops = loops_in(plan.actions);
  for (int round = 0; round < longest_relay; ++round) {
    for_each_action(plan.actions, [&](const Action& action) {
      if (const auto* copy = std::get_if<Copy>(&action)) inherit(copy->to, copy->from);
    });
    for (const Loop* loop : loops) {
      for (const Carry& carry : loop->carries) {
        if (carry.initial) inherit(carry.entry, *carry.initial);
        inherit(carry.entry, carry.yield);
        inherit(carry.result, carry.yield);
      }
    }
  }
  return made_by;
}

}  // namespace

Timing time_plan(const Plan& plan, Device& device) {
  const std::size_t copies = copies_for(plan.arena_bytes, device.info());
  std::deque<Executor> executors;
  while (executors.size() < copies) executors.emplace_back(plan, device).load_inputs();
  const bool recordable =
      plan.loop_count == 0 &&
      std::ranges::all_of(computes_in(plan.actions), [&](const Compute* step) {
        const Implementation& implementation = *step->offer.implementation;
        return implementation.device() == plan.device.kind && implementation.has(capturable);
      });
  const Contender whole{[&](std::size_t copy) { executors[copy].enqueue_all(); }, recordable};
  return time_contenders(device, {whole}, copies)[0];
}

Json benchmark(const Pipeline& pipeline, const Registry& registry, Device& device,
               const BenchmarkOptions& options) {
  PlanOptions planning = options.plan;
  planning.keep_inputs = true;
  const Plan whole = make_plan(pipeline, registry, planning);
  planning.fuse = false;
  const Plan apart = make_plan(pipeline, registry, planning);
  const Timing total = time_plan(whole, device);

  Json steps = Json::array();
  std::map<std::string, Contest> contests;  // equal steps are measured once
  auto made_by = producers(apart);
  for (const Compute* step : computes_in(apart.actions)) {
    ContestOptions narrowed = options.contest;
    const std::vector<std::string> names = step->task.operation->implementation_names();
    if (!narrowed.impls.empty() &&
        std::ranges::find_first_of(names, narrowed.impls) == names.end()) {
      narrowed.impls = {step->offer.implementation->name};
    }
    std::string key = tuning_key(step->task, apart.device) + step->offer.label();
    for (const Operand& input : step->task.inputs) key += " " + input.name;
    if (!contests.contains(key))
      contests[key] = hold_contest(step->task, device, narrowed, step->offer);
    steps.push_back(describe_step(apart, *step, contests[key], options.limits));
    for (std::size_t i = 0; i < step->inputs.size(); ++i) {
      steps.back()["inputs"][i]["from_steps"] = made_by[step->inputs[i]];
    }
  }
  const Limits& limits = options.limits;
  return {{"device", to_string(device.info().kind)},
          {"device_name", device.info().name},
          {"pipeline", pipeline.where.file ? pipeline.where.file->name : ""},
          {"description", pipeline.description},
          {"limits",
           {{"copy_gb_per_s", limits.copy_bytes / 1e9},
            {"float32_tflop_per_s", limits.float32_flops / 1e12},
            {"float64_tflop_per_s", limits.float64_flops / 1e12},
            {"tensor_tflop_per_s", limits.tensor_flops / 1e12}}},
          {"steps", std::move(steps)},
          {"total_ms", total.milliseconds},
          {"total_spread", total.spread}};
}

}  // namespace kp::host
