#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "plan/liveness.hpp"
#include "plan/passes.hpp"
#include "registry/advice.hpp"

namespace kp::host {
namespace {

constexpr std::size_t most_condition_scalars = 32;

class Resolver {
public:
  Resolver(Plan& plan, const Registry& registry, const Notes& notes)
      : plan_(plan), registry_(registry), notes_(notes) {}

  void run() {
    for (const PlannedInput& input : plan_.inputs) scope_[type_of(input.value).name] = input.value;
    Names wanted;
    for (const Output& output : plan_.pipeline.outputs)
      wanted[output.name.text] = output.name.where;
    for (const Expectation& expected : plan_.pipeline.expectations) {
      wanted[expected.name.text] = expected.name.where;
      if (expected.equals) wanted[expected.equals->text] = expected.equals->where;
    }
    plan_.actions = resolve_block(plan_.pipeline.steps, wanted);
    for (const auto& [name, where] : wanted) {
      Result& result = plan_.results[name] = {find({name, where})};
      if (const auto ragged = ragged_.find(result.value); ragged != ragged_.end()) {
        result.rows_from_loop = ragged->second;
      }
    }
  }

private:
  Operand type_of(ValueId value) const { return plan_.values[value].type; }

  ValueId add_value(const TensorType& type, const Word& name) {
    return plan_.add_value({type, name.text}, name.where);
  }

  ValueId find(const Word& name) const {
    if (const auto found = scope_.find(name.text); found != scope_.end()) return found->second;
    if (written_by(plan_.pipeline.steps).contains(name.text)) {
      reject(name.where, in_quotes(name.text) + " is used before any step has written it",
             "give it a first value under `inputs`, or move the step that writes it");
    }
    std::vector<std::string> names;
    names.reserve(scope_.size());
    for (const auto& [known, value] : scope_) names.push_back(known);
    reject(name.where, "no input or step defines " + in_quotes(name.text),
           suggestion(name.text, names));
  }

  // For a step, which needs to know the shape.
  ValueId read(const Word& name) const {
    const ValueId value = find(name);
    if (!ragged_.contains(value)) return value;
    reject(name.where, in_quotes(name.text) +
                           " is collected under `while`, so its length is not known in advance "
                           "and it can only be an output");
  }

  Block resolve_block(const std::vector<Step>& steps, Names live) {
    std::map<std::size_t, Names> live_after_loop;
    for (std::size_t i = steps.size(); i-- > 0;) {
      if (std::holds_alternative<LoopStep>(steps[i])) live_after_loop[i] = live;
      step_back(steps[i], live);
    }
    Block block;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (const auto* operation = std::get_if<OperationStep>(&steps[i])) {
        block.emplace_back(resolve_operation(*operation));
      } else if (const auto* loop = std::get_if<LoopStep>(&steps[i])) {
        block.emplace_back(resolve_loop(*loop, live_after_loop[i]));
      } else {
        resolve_assign(std::get<AssignStep>(steps[i]));
      }
    }
    return block;
  }

  const Operation& find_operation(const Word& name) const {
    if (const Operation* operation = registry_.find(name.text)) {
      for (const std::string& clash : operation->clashes) notes_(clash);
      return *operation;
    }
    std::string hint = suggestion(name.text, registry_.operation_names());
    for (const Refused& refused : registry_.refused()) {
      hint += fmt::format("\n        {} was refused: {}", refused.path.string(), refused.reason);
    }
    reject(name.where, "no plugin has an operation " + in_quotes(name.text), hint);
  }

  Compute resolve_operation(const OperationStep& step) {
    const Operation& operation = find_operation(step.op);
    Compute compute{
        .impl = step.impl, .config = step.config, .name = step.name, .step_numbers = {step.number}};
    std::vector<Operand> operands;
    for (const Word& name : step.in) {
      compute.inputs.push_back(read(name));
      operands.push_back(type_of(compute.inputs.back()));
      operands.back().name = name.text;
    }
    compute.task = make_task(operation, std::move(operands), step.parameters, step.where);
    if (const std::string advice = advice_on(compute.task); !advice.empty())
      notes_(fmt::format("{}: {}", to_string(step.where), advice));
    if (step.out.size() != compute.task.outputs.size()) {
      reject(step.where, fmt::format("{} needs {} name(s) under `out`, not {}", operation.name,
                                     compute.task.outputs.size(), step.out.size()));
    }
    for (std::size_t i = 0; i < step.out.size(); ++i) {
      compute.outputs.push_back(add_value(compute.task.outputs[i], step.out[i]));
      scope_[step.out[i].text] = compute.outputs.back();
    }
    return compute;
  }

  void resolve_assign(const AssignStep& step) {
    std::map<std::string, ValueId> bound;
    for (const Binding& binding : step.bindings) bound[binding.target.text] = read(binding.source);
    for (const auto& [name, value] : bound) scope_[name] = value;
  }

  Condition resolve_condition(const LoopStep& step) const {
    Condition condition{.terms = step.condition->terms, .text = step.condition_text};
    const Location& where = condition.text.where;
    for (const auto& [name, term] : step.condition->names) {
      if (const auto constant = named_constant(name); constant && !scope_.contains(name)) {
        condition.terms[term].value = {*constant};
        continue;
      }
      const ValueId value = read({name, where});
      if (type_of(value).rank() != 0) {
        reject(where,
               fmt::format("`while` takes scalars, but {} is {}", name, to_string(type_of(value))),
               "reduce it to a scalar in a step first");
      }
      condition.reads.emplace_back(term, value);
    }
    if (condition.reads.size() > most_condition_scalars) {
      reject(where, "`while` mentions more than the limit of 32 scalars");
    }
    return condition;
  }

  void require_same_type(ValueId before, ValueId after, const Word& name) const {
    if (TensorType(type_of(before)) == TensorType(type_of(after))) return;
    reject(name.where,
           fmt::format("{} is {} before the loop but {} after a pass", name.text,
                       to_string(type_of(before)), to_string(type_of(after))),
           "a name carried round a loop keeps its shape and dtype");
  }

  // The loop's own names cannot also be the body's.
  static void refuse_rewrites(const LoopStep& step, Names written) {
    std::vector<Word> own;
    if (step.count) own.push_back(*step.count);
    for (const Binding& binding : step.collect) own.push_back(binding.target);
    for (const Word& name : own) {
      if (written.emplace(name.text, name.where).second) continue;
      reject(name.where, in_quotes(name.text) + " is set by the loop, and also written inside it");
    }
  }

  void resolve_collect(const LoopStep& step, Loop& loop) {
    for (const Binding& binding : step.collect) {
      const ValueId row = read(binding.source);
      TensorType type = type_of(row);
      type.shape.insert(type.shape.begin(), step.repeat);
      if (type.rank() > KP_MAX_RANK || !is_addressable(type.shape)) {
        reject(binding.target.where, "the collected tensor would be " + to_string(type) +
                                         ", which is too large or has more than 8 axes");
      }
      loop.collected.push_back(add_value(type, binding.target));
      loop.body.emplace_back(Append{row, loop.collected.back(), loop.count});
      if (step.condition) ragged_[loop.collected.back()] = loop.id;
    }
  }

  Loop resolve_loop(const LoopStep& step, const Names& live_after) {
    Loop loop{.id = plan_.loop_count++,
              .repeat = step.repeat,
              .unmet_is_ok = step.unmet_is_ok,
              .count = add_value({DType::int64}, step.count.value_or(Word{"count", step.where})),
              .count_is_read = step.count || !step.collect.empty(),
              .body = {},
              .name = step.name,
              .where = step.where};
    const Names written = written_by(step.steps);
    refuse_rewrites(step, written);
    if (step.count) scope_[step.count->text] = loop.count;
    const std::map<std::string, ValueId> before = scope_;

    // A pass may read what the pass before it wrote, or leave it for after the loop.
    Names live_at_end = live_before_pass(step, live_after);
    std::map<std::string, Carry> carries;
    for (const auto& [name, where] : written) {
      if (!live_at_end.contains(name) || !before.contains(name)) continue;
      const ValueId initial = read({name, live_at_end[name]});
      scope_[name] = add_value(type_of(initial), {name, where});
      carries[name] = {.initial = initial, .entry = scope_[name]};
    }
    if (step.condition) loop.condition = resolve_condition(step);
    live_at_end.merge(Names(live_after));
    for (const Binding& binding : step.collect)
      live_at_end[binding.source.text] = binding.source.where;
    loop.body = resolve_block(step.steps, live_at_end);
    resolve_collect(step, loop);

    for (const auto& [name, where] : written) {
      const auto use = live_after.find(name);
      if (!carries.contains(name) && use == live_after.end()) {
        scope_.erase(name);
        continue;
      }
      if (!scope_.contains(name)) continue;
      if (carries.contains(name) || !ragged_.contains(scope_[name])) {
        loop.carries.push_back(close_carry(step, loop, {name, where}, carries, before, live_after));
      } else {
        reject(where, in_quotes(name) +
                          " is collected under `while` inside another loop, so "
                          "its length would change from pass to pass");
      }
    }
    for (std::size_t i = 0; i < step.collect.size(); ++i) {
      scope_[step.collect[i].target.text] = loop.collected[i];
    }
    return loop;
  }

  // Completes a carry that passes read, or makes one for a name that only later steps read.
  Carry close_carry(const LoopStep& step, Loop& loop, const Word& name,
                    const std::map<std::string, Carry>& open,
                    const std::map<std::string, ValueId>& before, const Names& live_after) {
    const ValueId yield = read(name);
    Carry carry;
    if (open.contains(name.text)) {
      carry = open.at(name.text);
    } else {
      carry.entry = add_value(type_of(yield), name);
      if (!surely_runs(step) && before.contains(name.text)) carry.initial = before.at(name.text);
      if (!surely_runs(step) && !carry.initial) {
        loop.needs_a_pass = {name.text, live_after.at(name.text)};
        if (step.repeat == 0) reject_unwritten(*loop.needs_a_pass);
      }
    }
    if (carry.initial) require_same_type(*carry.initial, yield, name);
    carry.yield = yield;
    carry.result = scope_[name.text] = add_value(type_of(yield), name);
    return carry;
  }

  Plan& plan_;
  const Registry& registry_;
  const Notes& notes_;
  std::map<std::string, ValueId> scope_;
  std::map<ValueId, std::size_t> ragged_;  // collected under `while`, by which loop
};

}  // namespace

void reject_unwritten(const Word& use) {
  reject(use.where, in_quotes(use.text) + " is written only in a loop that made no pass",
         "give it a first value under `inputs`");
}

void resolve_names(Plan& plan, const Registry& registry, const PlanOptions& options) {
  Resolver(plan, registry, options.notes).run();
}

}  // namespace kp::host
