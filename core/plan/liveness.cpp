#include "plan/liveness.hpp"

namespace kp::host {
namespace {

void mention(Names& names, const Word& name) {
  names.erase(name);
  names.insert(name);
}

Effects reading(const Formula& condition, const Word& text) {
  Effects effects;
  for (const auto& [name, term] : condition.names)
    effects.reads.insert({name, text.where, text.scope});
  return effects;
}

Effects writing(const std::vector<Word>& targets, const std::vector<Word>& sources = {}) {
  const Names written(targets.begin(), targets.end());
  return {{sources.begin(), sources.end()}, written, written};
}

std::vector<Word> side_of(const std::vector<Binding>& bindings, Word Binding::* side) {
  std::vector<Word> names;
  names.reserve(bindings.size());
  for (const Binding& binding : bindings) names.push_back(binding.*side);
  return names;
}

struct StepEffects {
  Liveness& liveness;

  Effects operator()(const OperationStep& step) const { return writing(step.out, step.in); }

  Effects operator()(const AssignStep& step) const {
    return writing(side_of(step.bindings, &Binding::target),
                   side_of(step.bindings, &Binding::source));
  }

  Effects operator()(const SaveStep& step) const {
    Effects effects;
    for (const Output& output : step.outputs) effects.reads.insert(output.name);
    return effects;
  }

  Effects operator()(const LoopStep& loop) const {
    Effects pass = liveness.of_a_pass(loop);
    if (!surely_runs(loop)) pass.surely_written.clear();
    Effects effects = loop.count ? writing({*loop.count}) : Effects{};
    effects.append(pass);
    effects.append(writing(side_of(loop.collect, &Binding::target)));
    return effects;
  }

  Effects operator()(const BranchStep& branch) const {
    const Effects& otherwise = liveness.of(branch.otherwise);
    Effects effects = reading(branch.condition, branch.condition_text);
    effects.append(liveness.of(branch.steps));
    effects.reads.insert(otherwise.reads.begin(), otherwise.reads.end());
    effects.written.insert(otherwise.written.begin(), otherwise.written.end());
    std::erase_if(effects.surely_written,
                  [&](const Word& name) { return !otherwise.surely_written.contains(name); });
    return effects;
  }
};

}  // namespace

void Effects::append(const Effects& next) {
  for (const Word& name : next.reads) {
    if (!surely_written.contains(name)) reads.insert(name);
  }
  for (const Word& name : next.written) mention(written, name);
  surely_written.insert(next.surely_written.begin(), next.surely_written.end());
}

void Effects::step_back(Names& live) const {
  for (const Word& name : surely_written) live.erase(name);
  for (const Word& name : reads) mention(live, name);
}

Effects Liveness::of(const Step& step) {
  return std::visit(StepEffects{*this}, static_cast<const Step::variant&>(step));
}

const Effects& Liveness::of(const std::vector<Step>& steps) {
  const auto [entry, fresh] = lists_.try_emplace(&steps);
  if (!fresh) return entry->second;
  for (const Step& step : steps) entry->second.append(of(step));
  return entry->second;
}

Effects Liveness::of_a_pass(const LoopStep& loop) {
  Effects effects = loop.condition ? reading(*loop.condition, loop.condition_text) : Effects{};
  effects.append(of(loop.steps));
  effects.append(writing({}, side_of(loop.collect, &Binding::source)));
  return effects;
}

}  // namespace kp::host
