#include "measure/step_report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace kp::host {
namespace {

Json describe_placing(const Placing& placing, const Contest& contest, const Task& task,
                      const Limits& limits) {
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
  if (const std::optional<double> share = limits.share(task, offer, milliseconds)) {
    result["share_of_limit"] = *share;
    if (limits.is_beaten_by(share)) result["beats_roofline"] = true;
  }
  for (const Placing& other : contest.placings) {
    if (other.offer.label() == "naive")
      result["speedup_over_naive"] = other.timing.milliseconds / milliseconds;
  }
  if (const auto sustained = placing.timing.sustained_milliseconds)
    result["sustained_ms"] = *sustained;
  for (const KernelUse& kernel : placing.kernels) {
    result["kernels"].push_back({{"name", kernel.name},
                                 {"registers", kernel.registers},
                                 {"local_bytes", kernel.local_bytes},
                                 {"shared_bytes", kernel.shared_bytes},
                                 {"threads", kernel.threads},
                                 {"occupancy", kernel.occupancy}});
  }
  if (placing.check) {
    result["error"] = placing.check->relative_error();
    result["correct"] = placing.check->passed();
    if (placing.is_wrong()) result["failure"] = placing.check->summary();
    if (placing.check->inconclusive) result["inconclusive"] = true;
  }
  return result;
}

}  // namespace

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
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const Operand& input = step.task.inputs[i];
    json["inputs"].push_back({{"name", input.name},
                              {"type", to_string(input)},
                              {"tensor", plan.values[step.inputs[i]].type.name}});
  }
  for (const ValueId value : step.outputs) {
    const Operand& output = plan.values[value].type;
    json["outputs"].push_back({{"name", output.name}, {"type", to_string(output)}});
  }
  for (const Placing& placing : contest.placings) {
    json["results"].push_back(describe_placing(placing, contest, step.task, limits));
  }
  for (const Absence& absence : contest.absent) {
    json["skipped"].push_back({{"impl", absence.label}, {"reason", absence.reason}});
    if (absence.failed) json["skipped"].back()["failed"] = true;
  }
  if (!contest.skipped.empty())
    json["skipped"].push_back({{"impl", "all"}, {"reason", contest.skipped}});
  if (!contest.unchecked.empty()) json["unchecked"] = contest.unchecked;
  if (step.task.group) json["fused"] = member_labels(step.task);
  return json;
}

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
  // The arms of an `if` are planned in a row, yet the second never sees the first one's work.
  std::map<ValueId, const Carry*> from_first_arm;
  const std::function<void(const Block&)> relay = [&](const Block& block) {
    for (const Action& action : block) {
      if (const auto* copy = std::get_if<Copy>(&action)) {
        inherit(copy->to, copy->from);
        from_first_arm[copy->to] = from_first_arm[copy->from];
      }
      const auto* loop = std::get_if<Loop>(&action);
      if (loop == nullptr) continue;
      const auto first_arm = [&](const Carry& carry) {
        return loop->kind == Loop::Kind::else_arm ? from_first_arm[*carry.initial] : nullptr;
      };
      for (const Carry& carry : loop->carries) {
        if (!loop->is_arm()) inherit(carry.entry, carry.yield);
        if (!carry.initial) continue;
        const Carry* first = first_arm(carry);
        inherit(carry.entry, first != nullptr ? first->entry : *carry.initial);
        if (loop->is_arm()) inherit(carry.result, first != nullptr ? first->yield : *carry.initial);
      }
      relay(loop->body);
      for (const Carry& carry : loop->carries) {
        inherit(carry.result, carry.yield);
        if (loop->kind == Loop::Kind::if_arm) from_first_arm[carry.result] = &carry;
      }
    }
  };
  // A value may go round a loop several times before a step reads it.
  constexpr int longest_relay = 8;
  for (int round = 0; round < longest_relay; ++round) relay(plan.actions);
  return made_by;
}

}  // namespace kp::host
