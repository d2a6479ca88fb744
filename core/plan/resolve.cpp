#include "base/text.hpp"
#include "plan/inference.hpp"
#include "plan/resolver.hpp"
#include "registry/advice.hpp"

namespace kp::host {

void Resolver::run() {
  for (std::size_t i = 0; i < plan_.inputs.size(); ++i)
    scope_[plan_.pipeline.inputs[i].name] = plan_.inputs[i].value;
  Names wanted;
  for (const Output& output : plan_.pipeline.outputs) wanted.insert(output.name);
  for (const Expectation& expected : plan_.pipeline.expectations) {
    wanted.insert(expected.name);
    if (expected.equals) wanted.insert(*expected.equals);
  }
  plan_.actions = resolve_block(plan_.pipeline.steps, wanted);
  for (const Word& name : wanted) {
    Result& result = plan_.results[name.text] = {find(name)};
    if (const auto ragged = ragged_.find(result.value); ragged != ragged_.end()) {
      result.rows_from_loop = ragged->second;
    }
  }
}

bool Resolver::have_one_type(ValueId a, ValueId b) const {
  return TensorType(type_of(a)) == TensorType(type_of(b));
}

ValueId Resolver::add_value(const TensorType& type, const Word& name) {
  return plan_.add_value({type, name.text}, name.where);
}

ValueId Resolver::find(const Word& name) {
  if (const auto found = scope_.find(name); found != scope_.end()) return found->second;
  if (liveness_.of(plan_.pipeline.steps).written.contains(name)) {
    reject(name.where, in_quotes(name.text) + " is used before any step has written it",
           "give it a first value under `inputs`, or move the step that writes it");
  }
  std::vector<std::string> names;
  for (const auto& [known, value] : scope_) {
    if (known.scope == name.scope) names.push_back(known.text);
  }
  reject(name.where, "no input or step defines " + in_quotes(name.text),
         suggestion(name.text, names));
}

ValueId Resolver::read(const Word& name) {
  const ValueId value = find(name);
  if (ragged_.contains(value)) reject_ragged(name);
  return value;
}

Resolver::Values Resolver::values_of(const Names& names) const {
  Values values;
  for (const Word& name : names) {
    if (const auto found = scope_.find(name); found != scope_.end()) values[name] = found->second;
  }
  return values;
}

Block Resolver::resolve_block(const std::vector<Step>& steps, Names live) {
  // For each loop or branch, those of the names that it writes that are read after it.
  std::map<std::size_t, Names> live_after;
  for (std::size_t i = steps.size(); i-- > 0;) {
    const Effects effects = liveness_.of(steps[i]);
    if (std::holds_alternative<LoopStep>(steps[i]) ||
        std::holds_alternative<BranchStep>(steps[i])) {
      for (const Word& name : effects.written) {
        if (const auto use = live.find(name); use != live.end()) live_after[i].insert(*use);
      }
    }
    effects.step_back(live);
  }
  Block block;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (const auto* operation = std::get_if<OperationStep>(&steps[i])) {
      block.emplace_back(resolve_operation(*operation));
    } else if (const auto* loop = std::get_if<LoopStep>(&steps[i])) {
      block.emplace_back(resolve_loop(*loop, live_after[i]));
    } else if (const auto* branch = std::get_if<BranchStep>(&steps[i])) {
      resolve_branch(*branch, live_after[i], block);
    } else if (const auto* save = std::get_if<SaveStep>(&steps[i])) {
      block.emplace_back(resolve_save(*save));
    } else {
      resolve_assign(std::get<AssignStep>(steps[i]));
    }
  }
  return block;
}

Compute Resolver::resolve_operation(const OperationStep& step) {
  const Operation& operation = operation_named(registry_, step.op);
  for (const std::string& clash : operation.clashes) notes_(clash);
  Compute compute{
      .impl = step.impl, .config = step.config, .name = step.name, .step_numbers = {step.number}};
  std::vector<Operand> operands;
  for (const Word& name : step.in) {
    compute.inputs.push_back(read(name));
    operands.push_back(type_of(compute.inputs.back()));
    operands.back().name = name.text;
  }
  compute.task = task_of(step, operation, std::move(operands));
  if (const std::string advice = advice_on(compute.task); !advice.empty())
    notes_(to_string(step.where) + ": " + advice);
  for (std::size_t i = 0; i < step.out.size(); ++i) {
    compute.outputs.push_back(add_value(compute.task.outputs[i], step.out[i]));
    scope_[step.out[i]] = compute.outputs.back();
  }
  return compute;
}

void Resolver::resolve_assign(const AssignStep& step) {
  Values bound;
  for (const Binding& binding : step.bindings)
    bound[binding.target] = step.returns ? find(binding.source) : read(binding.source);
  for (const auto& [name, value] : bound) scope_[name] = value;
}

Save Resolver::resolve_save(const SaveStep& step) {
  Save save{.outputs = step.outputs};
  for (const Output& output : step.outputs) save.values.push_back(read(output.name));
  return save;
}

void resolve_names(Plan& plan, const Registry& registry, const PlanOptions& options) {
  Resolver(plan, registry, options.notes).run();
}

}  // namespace kp::host
