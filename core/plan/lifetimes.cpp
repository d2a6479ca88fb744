#include "plan/lifetimes.hpp"

namespace kp::host {
namespace {

class Clock {
public:
  explicit Clock(const Plan& plan) : values_(plan.values) {
    found.values.resize(plan.values.size());
  }

  Lifetimes found;

  void walk(const Block& block) {
    for (const Action& action : block) {
      const std::size_t first = tick();
      const auto at_once = [&] {
        for (const ValueId value : reads(action)) read(value);
        for (const ValueId value : writes(action)) write(value);
      };
      match(
          action, [&](const Compute&) { at_once(); }, [&](const Copy&) { at_once(); },
          [&](const Append&) { at_once(); }, [&](const Save&) { at_once(); }, [](const Require&) {},
          [&](const Transfer&) { at_once(); }, [&](const Combine&) { at_once(); },
          [&](const Loop& loop) { walk(loop); });
      found.actions[&action] = {first, now_, outer_reads_.size()};
    }
  }

  std::size_t tick() { return ++now_; }

  void read(ValueId value) {
    Lifetime& life = found.values[value];
    life.last = now_;
    if (life.depth < outer_reads_.size()) outer_reads_[life.depth].push_back(value);
    if (values_[value].base) read(*values_[value].base);
  }

private:
  void write(ValueId value) { found.values[value] = {now_, now_, outer_reads_.size()}; }

  void walk(const Loop& loop) {
    std::vector<ValueId> own = loop.collected;
    own.push_back(loop.count);
    for (const ValueId value : own) write(value);
    for (const Carry& carry : loop.carries) {
      if (carry.initial) read(*carry.initial);
    }

    outer_reads_.push_back(std::move(own));
    if (loop.part) read(loop.part->base);
    for (const Carry& carry : loop.carries) write(carry.entry);
    if (loop.condition) {
      for (const auto& [term, value] : loop.condition->reads) read(value);
    }
    walk(loop.body);
    tick();
    for (const Carry& carry : loop.carries) read(carry.yield);
    for (const ValueId value : outer_reads_.back()) found.values[value].last = now_;
    outer_reads_.pop_back();

    for (const Carry& carry : loop.carries) write(carry.result);
  }

  const std::vector<Value>& values_;
  std::size_t now_ = 0;
  std::vector<std::vector<ValueId>> outer_reads_;  // for each open loop
};

}  // namespace

Lifetimes find_lifetimes(const Plan& plan, bool keep_inputs) {
  Clock clock(plan);
  clock.walk(plan.actions);
  clock.tick();
  for (const auto& [name, result] : plan.results) clock.read(result.value);
  if (keep_inputs) {
    for (const PlannedInput& input : plan.inputs) clock.read(input.value);
  }
  return std::move(clock.found);
}

}  // namespace kp::host
