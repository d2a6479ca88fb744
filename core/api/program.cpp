#include "api/program.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plan/saves.hpp"
#include "registry/raw_problem.hpp"

namespace kp::host {
namespace {

Plan plan_alone(Pipeline pipeline, const Registry& registry, const PlanOptions& options) {
  const std::scoped_lock lock(plugin_mutex());
  return make_plan(std::move(pipeline), registry, options);
}

bool has_verdict(const Action& action) {
  return match(
      action, [](const Compute&) { return false; }, [](const Copy&) { return false; },
      [](const Append&) { return false; }, [](const Save&) { return true; },
      [](const Require&) { return true; }, [](const Transfer&) { return false; },
      [](const Combine&) { return false; },
      [](const Loop& loop) { return loop.condition && !loop.is_arm(); });
}

}  // namespace

Program::Program(std::shared_ptr<const Registry> registry, Pipeline pipeline,
                 const PlanOptions& options, const std::vector<std::string>& supplied)
    : registry_(std::move(registry)),
      plan_(plan_alone(std::move(pipeline), *registry_, options)),
      saves_(!saves_in(plan_.actions).empty()),
      waits_(!plan_.pipeline.expectations.empty()) {
  std::set<BufferId> lent;
  for (const std::string& name : supplied) {
    const Word wanted{name};
    const Input& input = input_named(plan_.pipeline, wanted);
    arguments_.push_back(plan_.inputs[&input - plan_.pipeline.inputs.data()].value);
    lent.insert(plan_.values[arguments_.back()].buffer);
  }
  for (const std::string& name : output_names(plan_.pipeline)) {
    const ValueId id = plan_.results.at(name).value;
    const Value& value = plan_.values[id];
    const Buffer& buffer = plan_.buffers[value.buffer];
    const bool in_place =
        buffer.borrowed && buffer.bytes == value.type.bytes() && lent.insert(value.buffer).second;
    results_.push_back({name, id, in_place});
  }
  for_each_action(plan_.actions, [&](const Action& action) { waits_ |= has_verdict(action); });
  takes_unaligned_ = plan_.device.kind == DeviceKind::cpu &&
                     std::ranges::all_of(computes_in(plan_.actions), [](const Compute* step) {
                       return step->is_view || step->offer.implementation->has(unaligned);
                     });
}

std::optional<int> Program::gpu() const {
  return plan_.device.kind == DeviceKind::cuda ? std::optional(plan_.device.ordinal) : std::nullopt;
}

void Program::require_capturable() const {
  const std::string cannot = "a CUDA graph is being captured, and ";
  if (waits_ || !gpu()) {
    reject(plan_.pipeline.where, cannot + "this call would have to wait for the GPU",
           "a pipeline waits if it has `while`, `expect` or `save`, or runs on the CPU");
  }
  for (const Compute* step : computes_in(plan_.actions)) {
    const Implementation& implementation = *step->offer.implementation;
    if (step->is_view ||
        (implementation.device() == DeviceKind::cuda && implementation.has(capturable)))
      continue;
    reject(step->task.where, fmt::format("{}{} of {} is not capturable", cannot,
                                         implementation.name, step->task.operation->name));
  }
  for (const Loop* loop : loops_in(plan_.actions)) {
    if (loop->condition && !loop->host_reason.empty())
      reject(loop->where, cannot + "the host decides this branch: " + loop->host_reason);
  }
}

}  // namespace kp::host
