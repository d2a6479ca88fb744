// An `every` is resolved as an arm that each pass tests. In a counted loop that would cost a launch
// in every pass, and prevent temporal blocking. So with `every: 100`, 1050 passes become
//
//   10 times: { 100 passes without the arm; the arm }; then 50 passes without the arm
//
// If other steps depend on the arm, it is 99 passes without it and one with it. Several periods
// nest by their greatest common divisor, and the longer ones keep their tests.
#include <algorithm>
#include <numeric>
#include <set>

#include "plan/cloner.hpp"
#include "plan/passes.hpp"
#include "plan/saves.hpp"

namespace kp::host {
namespace {

// Each level of nesting makes three copies of the body.
constexpr std::size_t most_copied_steps = 2000;

const Loop* as_every(const Action& action) {
  const auto* loop = std::get_if<Loop>(&action);
  return loop != nullptr && loop->kind == Loop::Kind::every_arm ? loop : nullptr;
}

void add_all_reads(const Action& action, std::set<ValueId>& values) {
  for (const ValueId value : reads(action)) values.insert(value);
  for (const Block* block : blocks(action)) {
    for (const Action& inner : *block) add_all_reads(inner, values);
  }
}

class Nester {
public:
  Nester(Plan& plan, Loop loop, Int64 period)
      : plan_(plan), written_(std::move(loop)), period_(period), untaken_(plan) {
    Block nothing;
    std::set<ValueId> read_by_others;
    bool others_save = false;
    for (const Action& action : written_.body) {
      add_all_reads(action, as_every(action) != nullptr ? read_by_arms_ : read_by_others);
      if (const Loop* arm = as_every(action)) {
        untaken_.splice(*arm, false, nothing);
      } else {
        const Block one{action};
        others_save = others_save || !saves_in(one).empty();
      }
    }
    const auto is_from_arm = [&](ValueId value) { return untaken_(value) != value; };
    arms_can_wait_ = !others_save && std::ranges::none_of(read_by_others, is_from_arm);
    for (const Carry& carry : written_.carries) read_by_arms_.insert(carry.yield);
    read_ = std::move(read_by_others);
    read_.insert(read_by_arms_.begin(), read_by_arms_.end());
  }

  void append_to(Block& block) {
    Loop whole = written_;
    whole.has_parts = true;
    whole.stride = period_;
    const Int64 left_over = written_.repeat % period_;
    if (left_over > 0) whole.count = add_twin(plan_, written_.count);
    whole.body = one_period(whole);
    if (left_over == 0) return void(block.emplace_back(std::move(whole)));

    std::vector<ValueId> starts;
    for (Carry& carry : whole.carries) {
      if (!is_idle(written_.carries[starts.size()])) carry.result = add_twin(plan_, carry.result);
      starts.push_back(carry.result);
    }
    Cloner cloner(plan_);
    Loop rest = plain_passes(whole, left_over, starts, written_.count, cloner);
    auto own = rest.carries.begin();
    for (const Carry& carry : written_.carries) {
      if (!is_idle(carry)) (own++)->result = carry.result;
    }
    block.emplace_back(std::move(whole));
    block.emplace_back(std::move(rest));
  }

private:
  /// True for a name that only arms write.
  bool is_idle(const Carry& carry) const { return untaken_(carry.yield) == carry.entry; }

  Loop part_of(const Loop& whole, Int64 passes, Int64 offset, ValueId count) const {
    return {.id = plan_.loop_count++,
            .repeat = passes,
            .count = count,
            .count_is_read = true,
            .body = {},
            .where = whole.where,
            .part = Part{whole.id, whole.count, offset}};
  }

  // It has a carry for each one of the written loop that is not idle, in their order.
  Loop plain_passes(const Loop& whole, Int64 passes, const std::vector<ValueId>& starts,
                    ValueId count, Cloner& cloner) const {
    Loop part = part_of(whole, passes, 0, count);
    cloner.bind(written_.count, count);
    for (std::size_t i = 0; i < starts.size(); ++i) {
      const Carry& carry = written_.carries[i];
      cloner.bind(carry.entry, starts[i]);
      if (is_idle(carry)) continue;
      const bool needs_start = carry.initial || read_.contains(carry.entry);
      part.carries.push_back({needs_start ? std::optional(starts[i]) : std::nullopt,
                              cloner.define(carry.entry), carry.yield,
                              add_twin(plan_, carry.result)});
    }
    for (const Action& action : written_.body) {
      const Loop* arm = as_every(action);
      arm != nullptr ? cloner.splice(*arm, false, part.body)
                     : part.body.push_back(cloner.clone(action));
    }
    for (Carry& carry : part.carries) carry.yield = cloner(carry.yield);
    return part;
  }

  /// What `value` was in the part's last pass.
  ValueId exported(Loop& part, ValueId value) const {
    const auto found = std::ranges::find(part.carries, value, &Carry::yield);
    if (found != part.carries.end()) return found->result;
    return part.carries
        .emplace_back(Carry{{}, add_twin(plan_, value), value, add_twin(plan_, value)})
        .result;
  }

  Block one_period(Loop& whole) const {
    std::vector<ValueId> starts(whole.carries.size());
    std::ranges::transform(whole.carries, starts.begin(), &Carry::entry);
    Cloner before(plan_);
    Loop plain = plain_passes(whole, arms_can_wait_ ? period_ : period_ - 1, starts,
                              add_twin(plan_, written_.count), before);

    Cloner last(plan_);
    if (arms_can_wait_) {
      for (const ValueId value : read_by_arms_) {
        if (before.has_made(before(value))) last.bind(value, exported(plain, before(value)));
      }
    } else {
      auto own = plain.carries.begin();
      for (const Carry& carry : written_.carries) {
        if (!is_idle(carry)) last.bind(carry.entry, (own++)->result);
      }
    }
    Loop closing = part_of(whole, 1, period_ - 1, last.define(written_.count));
    for (const Action& action : written_.body) {
      const Loop* arm = as_every(action);
      if (arm != nullptr && arm->every == period_) {
        last.splice(*arm, true, closing.body);
      } else if (arm != nullptr || !arms_can_wait_) {
        closing.body.push_back(last.clone(action));
      }
    }
    for (Carry& carry : whole.carries) {
      carry.yield = last(carry.yield);
      if (last.has_made(carry.yield)) carry.yield = exported(closing, carry.yield);
    }
    return {std::move(plain), std::move(closing)};
  }

  Plan& plan_;
  Loop written_;
  Int64 period_;
  Cloner untaken_;                  // what each value is in a pass in which no arm runs
  std::set<ValueId> read_by_arms_;  // or by the next pass
  std::set<ValueId> read_;
  bool arms_can_wait_ = false;  // until the other steps of their pass have run
};

// 1 if the loop is to stay as it is. An arm that is never due does not count.
Int64 common_period(const Loop& loop) {
  const bool has_arms =
      std::ranges::any_of(loop.body, [](auto& any) { return as_every(any) != nullptr; });
  if (!has_arms || loop.condition || computes_in(loop.body).size() > most_copied_steps) return 1;
  Int64 period = 0;
  for (const Action& action : loop.body) {
    const Loop* arm = as_every(action);
    if (arm != nullptr && arm->every <= loop.repeat) period = std::gcd(period, arm->every);
  }
  return std::max<Int64>(period > 0 ? period : loop.repeat, 1);
}

void nest_in(Plan& plan, Block& block) {
  Block nested;
  for (Action& action : block) {
    for (Block* inner : blocks(action)) nest_in(plan, *inner);
    auto* loop = std::get_if<Loop>(&action);
    if (const Int64 period = loop != nullptr ? common_period(*loop) : 1; period > 1) {
      Nester(plan, std::move(*loop), period).append_to(nested);
    } else {
      nested.push_back(std::move(action));
    }
  }
  block = std::move(nested);
}

}  // namespace

void nest_periodic_loops(Plan& plan) { nest_in(plan, plan.actions); }

}  // namespace kp::host
