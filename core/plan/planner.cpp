#include "plan/planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/emulator_mode.hpp"
#include "base/text.hpp"
#include "plan/inference.hpp"
#include "plan/passes.hpp"
#include "plan/views.hpp"

namespace kp::host {
namespace {

// A graph holds one whole period of passes.
constexpr Int64 longest_graph_period = 12;

void explain_host_loops(Plan& plan) {
  if (plan.device.kind != DeviceKind::cuda) return;
  for (Loop* loop : loops_in(plan.actions)) {
    const std::vector<Loop*> inner = loops_in(loop->body);
    const unsigned needed = loop->condition || !inner.empty() ? loop_safe : capturable;
    for (const Compute* step : computes_in(loop->body)) {
      if (step->is_view) continue;
      const Implementation& implementation = *step->offer.implementation;
      if (implementation.device() == DeviceKind::cuda && implementation.has(needed)) continue;
      loop->host_reason =
          fmt::format("{} of {} cannot be captured in a graph{}", implementation.name,
                      step->task.operation->name, needed == loop_safe ? "'s loop body" : "");
    }
    const auto too_long = [](const Loop* any) { return any->period() > longest_graph_period; };
    if (too_long(loop) || std::ranges::any_of(inner, too_long)) {
      loop->host_reason = "its buffers take too many passes to rotate";
    }
    if (involves_ranks(plan, loop->body)) loop->host_reason = "the ranks talk within it";
  }
}

void refuse_if_too_large(const Plan& plan) {
  std::size_t mapped = 0;
  for (const Buffer& buffer : plan.buffers) mapped += buffer.mapped ? buffer.bytes : 0;
  const bool host_is_short = mapped > describe_cpu().memory_bytes;
  if (plan.arena_bytes <= plan.device.memory_bytes && !host_is_short) return;

  const DeviceInfo device = host_is_short ? describe_cpu() : plan.device;
  const Value& largest = *std::ranges::max_element(
      plan.values, {}, [](const Value& value) { return value.type.bytes(); });
  const auto size = [](std::size_t bytes) { return format_bytes(static_cast<double>(bytes)); };
  reject(largest.where,
         fmt::format("the plan needs {} of memory, and {} has {}",
                     size(host_is_short ? mapped : plan.arena_bytes), device.name,
                     size(device.memory_bytes)),
         fmt::format("the largest tensor is {}, {}, at {}", largest.type.name,
                     to_string(largest.type), size(largest.type.bytes())));
}

Plan with_memory(Plan plan, const Registry& registry, const PlanOptions& options,
                 std::size_t workspace_limit) {
  const bool fuses = options.fuse && compiles_unasked(plan.device.kind, plan.device.ordinal);
  const bool is_shared = options.distribution.ranks.count > 1;
  if (fuses || is_shared) nest_periodic_loops(plan);
  guard_unwritten(plan);
  if (is_shared && fuses) settle_rounding(plan, registry, options);
  if (is_shared) distribute(plan, registry, options.distribution);
  if (fuses) fuse(plan, registry, options);
  choose_implementations(plan, options, workspace_limit);
  Plan sharing = plan;
  const bool has_parts = find_views(sharing, Views::all);
  assign_buffers(sharing, options);
  if (!has_parts) return sharing;
  // A view of one row keeps a whole tensor alive, and keeps it from being overwritten in place.
  find_views(plan, Views::whole);
  assign_buffers(plan, options);
  const std::size_t allowed = std::min(plan.arena_bytes + plan.arena_bytes / 8,
                                       std::max(plan.arena_bytes, plan.device.free_bytes));
  return sharing.arena_bytes <= allowed ? std::move(sharing) : std::move(plan);
}

}  // namespace

Plan make_plan(Pipeline pipeline, const Registry& registry, const PlanOptions& given) {
  PlanOptions options = given;
  options.notes = [notes = given.notes,
                   said = std::make_shared<std::set<std::string>>()](const std::string& note) {
    if (said->insert(note).second) notes(note);
  };

  expand(pipeline, registry);
  Plan resolved{.pipeline = std::move(pipeline), .device = options.device};
  plan_inputs(resolved, options);
  resolve_names(resolved, registry, options);
  check_results(resolved, options);
  override_implementations(resolved, registry, options);

  Plan plan = with_memory(resolved, registry, options, unlimited);
  if (plan.arena_bytes > plan.device.free_bytes) {
    const std::size_t roomy = plan.arena_bytes;
    plan = with_memory(resolved, registry, options, 0);
    if (plan.arena_bytes < roomy) options.notes("memory is short, so steps use less workspace");
  }
  // A group holds all of its outputs at once, where its steps may each have worked in place.
  if (plan.arena_bytes > plan.device.free_bytes && has_groups(plan)) {
    options.fuse = false;
    Plan apart = with_memory(std::move(resolved), registry, options, 0);
    if (apart.arena_bytes < plan.arena_bytes) {
      options.notes("memory is short, so steps are not fused");
      plan = std::move(apart);
    }
  }
  if (options.must_fit) refuse_if_too_large(plan);
  explain_host_loops(plan);
  return plan;
}

}  // namespace kp::host
