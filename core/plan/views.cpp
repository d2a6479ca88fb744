#include "plan/views.hpp"

#include <kernelpipe/alias_abi.h>

#include "registry/raw_problem.hpp"

namespace kp::host {

std::optional<std::size_t> start_of_view(const Task& task) {
  const Operation& operation = *task.operation;
  const auto table = operation.plugin->table<kp_alias_extension>(KP_EXTENSION_ALIAS);
  if (table.alias == nullptr || task.inputs.empty() || task.outputs.size() != 1) return {};
  const Operand& input = task.inputs[0];
  const TensorType& result = task.outputs[0];
  // A copy brings mapped memory to the device once, where a view would cross the bus at each read.
  if (input.mapped || result.dtype != input.dtype || result.size() == 0) return {};

  kp_alias_args args{};
  args.operation = operation.raw->name;
  if (RawProblem(task).call(*operation.plugin, table.alias, operation.raw->context, args))
    return {};
  if (args.first < 0 || args.first > input.size() - result.size()) {
    throw Error(Exit::machine_failed, operation.name + " placed a view outside its input",
                task.where, "it comes from " + operation.plugin->path.string());
  }
  return args.first * size_of(input.dtype);
}

bool find_views(Plan& plan, Views wanted) {
  bool has_parts = false;
  for (Compute* step : computes_in(plan.actions)) {
    if (step->impl || step->task.group) continue;
    const std::optional<std::size_t> start = start_of_view(step->task);
    if (!start || *start % alignment != 0) continue;
    const Value& input = plan.values[step->inputs[0]];
    Value& result = plan.values[step->outputs[0]];
    const bool is_part = result.type.bytes() < input.type.bytes();
    has_parts |= is_part;
    if (is_part && wanted == Views::whole) continue;
    result.base = input.base.value_or(step->inputs[0]);
    result.offset = input.offset + *start;
    step->is_view = true;
    step->reason = "a view: nothing runs";
    step->offer.workspace_bytes = 0;
  }
  return has_parts;
}

}  // namespace kp::host
