// An `if` over scalars becomes a loop of at most one pass for each arm, so that fusion, buffers and
// graphs know one kind of block. The `else` arm runs if the count of the first is 0.
#include <fmt/format.h>

#include "base/text.hpp"
#include "plan/resolver.hpp"

namespace kp::host {
namespace {

Condition is_zero(ValueId count, const Word& text) {
  return {.terms = {{expression::Op::name}, {expression::Op::logical_not}},
          .reads = {{0, count}},
          .text = text};
}

}  // namespace

Loop Resolver::open_arm(const BranchStep& step, Loop::Kind kind) {
  return {.kind = kind,
          .id = plan_.loop_count++,
          .repeat = 1,
          .unmet_is_ok = true,
          .count = add_value({DType::int64}, {"taken", step.where}),
          .body = {},
          .name = step.name,
          .where = step.where};
}

void Resolver::resolve_branch(const BranchStep& step, const Names& live_after, Block& into) {
  const auto kept_from = [&](const std::vector<Step>& steps) {
    Names kept;
    for (const Word& name : liveness_.of(steps).written) {
      if (live_after.contains(name)) kept.insert(name);
    }
    return kept;
  };
  const auto require_one_type = [&](const Word& name, std::optional<ValueId> taken,
                                    std::optional<ValueId> otherwise) {
    if (!taken || !otherwise) {
      reject(live_after.find(name)->where,
             fmt::format("{} has no value where the `if` on line {} {}", in_quotes(name.text),
                         step.where.line, taken ? "does not hold" : "holds"),
             "give it a value before the `if`, or write it on both paths");
    }
    if (have_one_type(*taken, *otherwise)) return;
    reject(name.where,
           fmt::format("{} is {} where the `if` holds, and {} where it does not", name.text,
                       to_string(type_of(*taken)), to_string(type_of(*otherwise))),
           "a name that is used after an `if` over scalars has one type on both paths");
  };

  // After this arm the scope is that of the other path. A name whose type is the same on both is
  // simply carried; any other has its value from this path in `apart`.
  Loop first = open_arm(step, Loop::Kind::if_arm);
  const Names& written = liveness_.of(step.steps).written;
  Values skipped = values_of(written);
  Values apart;
  Names kept = kept_from(step.steps);
  ByName<Carry> open = open_carries(kept);
  first.condition = resolve_condition(step.condition, step.condition_text, "if");
  first.body = resolve_block(step.steps, kept);
  for (const Word& name : kept) {
    const ValueId yield = read(name);
    const bool carried = open.contains(name) && have_one_type(open[name].entry, yield);
    if (open.contains(name)) {
      open[name].yield = carried ? yield : open[name].entry;
      close_carry(first, open[name], name);
      skipped[name] = scope_[name];
    }
    if (carried) continue;
    close_carry(first, {.entry = add_value(type_of(yield), name), .yield = yield}, name);
    apart[name] = scope_[name];
  }
  for (const Word& name : written) scope_.erase(name);
  scope_.merge(skipped);
  const ValueId taken = first.count;
  into.emplace_back(std::move(first));

  kept = kept_from(step.otherwise);
  for (const auto& [name, value] : apart) {
    if (kept.contains(name)) continue;
    require_one_type(name, value,
                     scope_.contains(name) ? std::optional(scope_[name]) : std::nullopt);
  }
  if (step.otherwise.empty()) return;

  Loop second = open_arm(step, Loop::Kind::else_arm);
  second.condition = is_zero(taken, step.condition_text);
  Names shared = kept;
  std::erase_if(shared, [&](const Word& name) { return apart.contains(name); });
  open = open_carries(shared);
  for (const auto& [name, value] : apart) open[name] = {value, add_value(type_of(value), name)};
  second.body = resolve_block(step.otherwise, kept);
  for (const Word& name : kept) {
    Carry& carry = open[name];
    carry.yield = read(name);
    require_one_type(name, carry.initial, carry.yield);
    close_carry(second, carry, name);
  }
  into.emplace_back(std::move(second));
}

}  // namespace kp::host
