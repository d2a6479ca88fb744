#include "plan/liveness.hpp"

#include <ranges>

namespace kp::host {
namespace {

// What a step itself defines, leaving a loop's body aside.
std::vector<Word> targets_of(const Step& step) {
  if (const auto* operation = std::get_if<OperationStep>(&step)) return operation->out;
  const auto* loop = std::get_if<LoopStep>(&step);
  std::vector<Word> targets;
  if (loop != nullptr && loop->count) targets.push_back(*loop->count);
  for (const Binding& binding :
       loop != nullptr ? loop->collect : std::get<AssignStep>(step).bindings) {
    targets.push_back(binding.target);
  }
  return targets;
}

}  // namespace

void step_back(const Step& step, Names& live) {
  for (const Word& target : targets_of(step)) live.erase(target.text);
  if (const auto* operation = std::get_if<OperationStep>(&step)) {
    for (const Word& name : operation->in) live[name.text] = name.where;
  } else if (const auto* assign = std::get_if<AssignStep>(&step)) {
    for (const Binding& binding : assign->bindings)
      live[binding.source.text] = binding.source.where;
  } else {
    const auto& loop = std::get<LoopStep>(step);
    Names before = live_before_pass(loop, live);
    if (!surely_runs(loop)) before.merge(live);
    if (loop.count) before.erase(loop.count->text);
    live = std::move(before);
  }
}

Names live_before_pass(const LoopStep& loop, Names live) {
  for (const Binding& binding : loop.collect) live[binding.source.text] = binding.source.where;
  for (const Step& step : std::views::reverse(loop.steps)) step_back(step, live);
  if (loop.condition) {
    for (const auto& [name, term] : loop.condition->names) live[name] = loop.condition_text.where;
  }
  return live;
}

Names written_by(const std::vector<Step>& steps) {
  Names written;
  for (const Step& step : steps) {
    for (const Word& target : targets_of(step)) written[target.text] = target.where;
    if (const auto* loop = std::get_if<LoopStep>(&step)) written.merge(written_by(loop->steps));
  }
  return written;
}

}  // namespace kp::host
