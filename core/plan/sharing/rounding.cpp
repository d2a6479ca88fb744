// An operation's kernel and its description may round differently, as a stencil's do. Bids depend
// on sizes, so a slab might be fused where the whole step is not, or the other way. This pass
// settles each such step as one device would run it.
#include <kernelpipe/fusion.hpp>

#include "plan/fuse/description.hpp"
#include "plan/passes.hpp"

namespace kp::host {
namespace {

Task as_map(const Task& task, const fusion::Description& description, const Operation& map) {
  std::vector<Operand> inputs = task.inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].name = description.names[i];
  const auto entry = [&](const char* key, const std::string& text) {
    return Entry{key, task.where, Node(text, task.where)};
  };
  const std::vector parameters{
      entry("expr", description.expression),
      entry("boundary", std::string(boundary_names.at(description.raw.boundary))),
      entry("dtype", to_string(task.outputs[0].dtype))};
  Task made = make_task(map, std::move(inputs), parameters, task.where);
  Argument& cval = *std::ranges::find(made.arguments, "cval", &Argument::name);
  cval.number = description.raw.cval;
  cval.is_default = false;
  return made;
}

}  // namespace

void settle_rounding(Plan& plan, const Registry& registry, const PlanOptions& options) {
  const Operation* map = registry.find("map");
  if (map == nullptr) return;
  Plan fused = plan;
  fuse(fused, registry, options);
  std::set<std::vector<ValueId>> alone;
  for (const Compute* step : computes_in(fused.actions)) {
    if (!step->task.group) alone.insert(step->outputs);
  }
  for (Compute* step : computes_in(plan.actions)) {
    if (step->task.operation->plugin == map->plugin) continue;
    const auto description = fusion::described(*step, plan.device).description;
    if (!description || description->raw.reduction != KP_REDUCTION_NONE) continue;
    step->stays_alone = alone.contains(step->outputs);
    if (step->stays_alone) continue;
    Task task = as_map(step->task, *description, *map);
    if (task.outputs == step->task.outputs) step->task = std::move(task);
  }
}

}  // namespace kp::host
