// Which names go round a loop, and which live on after it.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "plan/resolver.hpp"

namespace kp::host {
namespace {

constexpr std::size_t most_condition_scalars = 32;

// The loop's own names cannot also be the body's.
void refuse_rewrites(const LoopStep& step, Names written) {
  std::vector<Word> own;
  if (step.count) own.push_back(*step.count);
  for (const Binding& binding : step.collect) own.push_back(binding.target);
  for (const Word& name : own) {
    if (written.insert(name).second) continue;
    reject(name.where, in_quotes(name.text) + " is set by the loop, and also written inside it");
  }
}

}  // namespace

Condition Resolver::resolve_condition(const Formula& formula, const Word& text, const char* key) {
  Condition condition{.terms = formula.terms, .text = text};
  for (const auto& [mention, term] : formula.names) {
    const Word name{mention, text.where, text.scope};
    if (const auto constant = named_constant(mention); constant && !scope_.contains(name)) {
      condition.terms[term].value = {*constant};
      continue;
    }
    const ValueId value = read(name);
    if (type_of(value).rank() != 0) {
      reject(
          text.where,
          fmt::format("`{}` takes scalars, but {} is {}", key, mention, to_string(type_of(value))),
          "reduce it to a scalar in a step first");
    }
    condition.reads.emplace_back(term, value);
  }
  if (condition.reads.size() > most_condition_scalars) {
    reject(text.where, fmt::format("`{}` mentions more than the limit of 32 scalars", key));
  }
  return condition;
}

void Resolver::resolve_collect(const LoopStep& step, Loop& loop) {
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

ByName<Carry> Resolver::open_carries(const Names& names) {
  ByName<Carry> carries;
  for (const Word& name : names) {
    if (!scope_.contains(name)) continue;
    const ValueId initial = read(name);
    scope_[name] = add_value(type_of(initial), name);
    carries[name] = {.initial = initial, .entry = scope_[name]};
  }
  return carries;
}

void Resolver::close_carry(Loop& loop, Carry carry, const Word& name) {
  carry.result = scope_[name] = add_value(type_of(carry.yield), name);
  loop.carries.push_back(carry);
}

void Resolver::open_every(const LoopStep& step, Loop& arm) {
  const auto outward = std::views::reverse(open_loops_);
  const auto nearest =
      std::ranges::find_if(outward, [](const OpenLoop& open) { return !open.loop->is_arm(); });
  if (nearest == outward.end())
    reject(step.where, "`every` needs a loop around it", "put it among the steps of a `repeat`");
  nearest->loop->count_is_read = true;
  const Word text{fmt::format("(count + 1) % {} == 0", step.every), step.where};
  const Formula formula = as_formula(Node(text.text, step.where));
  arm.kind = Loop::Kind::every_arm;
  arm.every = step.every;
  arm.unmet_is_ok = true;
  arm.condition = {formula.terms, {{formula.names.begin()->second, nearest->loop->count}}, text};
}

std::optional<ValueId> Resolver::from_last_pass(const Word& name, ValueId like) {
  if (open_loops_.empty()) return std::nullopt;
  return open_loops_.back().kept.emplace_back(name, add_value(type_of(like), name)).second;
}

Loop Resolver::resolve_loop(const LoopStep& step, const Names& live_after) {
  Loop loop{.id = plan_.loop_count++,
            .repeat = step.repeat,
            .unmet_is_ok = step.unmet_is_ok,
            .count = add_value({DType::int64}, step.count.value_or(Word{"count", step.where})),
            .count_is_read = step.count || !step.collect.empty(),
            .body = {},
            .name = step.name,
            .where = step.where};
  const Effects pass = liveness_.of_a_pass(step);
  refuse_rewrites(step, pass.written);
  if (step.count) scope_[*step.count] = loop.count;
  const Values before = values_of(pass.written);

  // A pass may read what the pass before it wrote, or leave it for after the loop.
  Names live = live_after;
  pass.step_back(live);
  std::erase_if(live, [&](const Word& name) { return !pass.written.contains(name); });
  const ByName<Carry> open = open_carries(live);
  if (step.condition)
    loop.condition = resolve_condition(*step.condition, step.condition_text, "while");
  if (step.every > 0) open_every(step, loop);
  live.insert(live_after.begin(), live_after.end());
  for (const Binding& binding : step.collect) live.insert(binding.source);
  open_loops_.push_back({&loop});
  loop.body = resolve_block(step.steps, live);
  const std::vector<std::pair<Word, ValueId>> kept = std::move(open_loops_.back().kept);
  open_loops_.pop_back();
  resolve_collect(step, loop);

  // A name that has another type by the end of the pass keeps nothing for the inner loop.
  Values kept_entries;
  for (const auto& [name, entry] : kept) {
    const bool fits = scope_.contains(name) && have_one_type(scope_[name], entry);
    const bool is_needed_later = live_after.contains(name) && !before.contains(name);
    if (fits && is_needed_later && kept_entries.emplace(name, entry).second) continue;
    loop.carries.push_back({fits ? from_last_pass(name, entry) : std::nullopt, entry,
                            fits ? scope_[name] : entry, add_value(type_of(entry), name)});
  }

  for (const Word& name : pass.written) {
    const bool carried = open.contains(name);
    if (!carried && !live_after.contains(name)) scope_.erase(name);
    if (!scope_.contains(name)) continue;
    if (!carried && ragged_.contains(scope_[name])) {
      reject(name.where, in_quotes(name.text) +
                             " is collected under `while` inside another loop, so "
                             "its length would change from pass to pass");
    }
    const ValueId yield = read(name);
    Carry carry = carried ? open.at(name) : Carry{.entry = add_value(type_of(yield), name)};
    carry.yield = yield;
    if (kept_entries.contains(name)) carry.entry = kept_entries[name];
    if (!carried && (!surely_runs(step) || kept_entries.contains(name)))
      carry.initial = before.contains(name) ? before.at(name) : from_last_pass(name, yield);
    if (carry.initial && !have_one_type(*carry.initial, yield)) {
      reject(name.where,
             fmt::format("{} is {} before the loop but {} after a pass", name.text,
                         to_string(type_of(*carry.initial)), to_string(type_of(yield))),
             "a name carried round a loop keeps its shape and dtype");
    }
    close_carry(loop, carry, name);
  }
  for (std::size_t i = 0; i < step.collect.size(); ++i) {
    scope_[step.collect[i].target] = loop.collected[i];
  }
  return loop;
}

}  // namespace kp::host
