#include "plan/cloner.hpp"

namespace kp::host {
namespace {

void added_later() { throw std::logic_error("such actions are added after loops are nested"); }

}  // namespace

ValueId add_twin(Plan& plan, ValueId value) {
  const Value model = plan.values[value];
  return plan.add_value(model.type, model.where);
}

ValueId Cloner::operator()(ValueId value) const {
  const auto found = renamed_.find(value);
  return found != renamed_.end() ? found->second : value;
}

ValueId Cloner::define(ValueId value) {
  return renamed_[value] = *made_.insert(add_twin(plan_, value)).first;
}

Action Cloner::clone(Action action) {
  rename(action);
  return action;
}

void Cloner::splice(const Loop& arm, bool taken, Block& into) {
  for (const Carry& carry : arm.carries)
    bind(carry.entry, carry.initial ? (*this)(*carry.initial) : carry.entry);
  if (taken) {
    for (const Action& action : arm.body) into.push_back(clone(action));
  }
  for (const Carry& carry : arm.carries)
    bind(carry.result, (*this)(taken ? carry.yield : carry.entry));
}

void Cloner::rename(Action& action) {
  for (const ValueId value : writes(action)) define(value);
  match(
      action,
      [&](Compute& step) {
        for (ValueId& value : step.inputs) use(value);
        for (ValueId& value : step.outputs) use(value);
      },
      [&](Copy& copy) { copy = {(*this)(copy.from), (*this)(copy.to)}; },
      [&](Append& append) {
        for (ValueId* value : {&append.from, &append.rows, &append.count}) use(*value);
      },
      [&](Save& save) {
        for (ValueId& value : save.values) use(value);
      },
      [](Require&) { added_later(); }, [](Transfer&) { added_later(); },
      [](Combine&) { added_later(); }, [&](Loop& loop) { rename_inside(loop); });
}

void Cloner::rename_inside(Loop& loop) {
  loop.id = loop_ids_[loop.id] = plan_.loop_count++;
  if (loop.part)
    loop.part = Part{loop_ids_.at(loop.part->whole), (*this)(loop.part->base), loop.part->offset};
  use(loop.count);
  for (ValueId& rows : loop.collected) use(rows);
  for (Action& action : loop.body) rename(action);
  for (Carry& carry : loop.carries) {
    if (carry.initial) use(*carry.initial);
    for (ValueId* value : {&carry.entry, &carry.yield, &carry.result}) use(*value);
  }
  if (!loop.condition) return;
  for (auto& [term, value] : loop.condition->reads) use(value);
}

}  // namespace kp::host
