// With 48 passes a trip, 100 passes become
//
//   2 times: { send; 48 passes on the share; receive; 48 on each edge; mend }; then the same with 4
#include "plan/sharing/trips.hpp"

#include <cmath>

#include "plan/cloner.hpp"

namespace kp::host::sharing {
namespace {

// The edges are six depths of extra work, so a depth is a 64th of the share. Where rows are short,
// a message costs more than they do. Ranks that share a GPU pay for a switch between their
// processes at each exchange, and theirs is the depth at which that costs as much as the edges.
Int64 passes_an_exchange(Int64 reach, const TensorType& field, const Distribution& distribution) {
  constexpr Int64 cheap_bytes = Int64{256} << 10U;
  constexpr double switch_bytes = 128 << 20;  // of ghost rows, whose work takes as long
  const Int64 share = field.shape[0] / distribution.ranks.count;
  const Int64 row_bytes = std::max<Int64>(static_cast<Int64>(field.bytes()) / field.shape[0], 1);
  Int64 cheap_rows = cheap_bytes / row_bytes;
  if (distribution.shares_gpus) {
    const double even =
        std::sqrt(switch_bytes * static_cast<double>(reach) / static_cast<double>(row_bytes));
    cheap_rows = std::max(cheap_rows, static_cast<Int64>(even));
  }
  const Int64 depth =
      distribution.ghost_rows.value_or(std::clamp(cheap_rows, share / 64, share / 8));
  // The depths of temporal blocking divide these.
  for (const Int64 passes : {240, 120, 48, 24, 12, 8, 4, 2}) {
    if (reach <= depth / passes) return passes;
  }
  return 1;
}

class Trips {
public:
  Trips(Holdings& holdings, const Loop& loop)
      : holdings_(holdings), loop_(loop), region_(holdings) {}

  bool admit(const Divider& divider) {
    region_.carry(loop_.count, Home::Kind::whole);
    for (const Carry& carry : loop_.carries) {
      if (carry.initial)
        region_.carry(carry.entry, is_field(carry) ? Home::Kind::share : Home::Kind::whole);
    }
    for (const Action& action : loop_.body) {
      if (const auto* append = std::get_if<Append>(&action)) {
        if (!can_collect(*append)) return false;
        continue;
      }
      if (!std::holds_alternative<Compute>(action)) return false;
      Compute step = std::get<Compute>(action);
      const std::optional<Division> division = divider(step, region_);
      if (!region_.add(step, division)) return false;
    }
    return std::ranges::all_of(loop_.carries,
                               [&](const Carry& carry) { return can_carry(carry); }) &&
           depth_of(needs_of(1)) > 0;
  }

  void write(const Distribution& distribution) {
    const Needs needs = needs_of(1);
    const auto deepest = std::ranges::max_element(needs, {}, &Needs::value_type::second);
    const Int64 stride = std::min(
        loop_.repeat,
        passes_an_exchange(deepest->second, holdings_.type_of(deepest->first), distribution));

    Loop whole = shell_of(loop_, holdings_);
    whole.has_parts = true;
    whole.stride = stride;
    for (const ValueId rows : loop_.collected) holdings_.expect_rows(rows);
    std::vector<std::optional<ValueId>> initials;
    initials.reserve(loop_.carries.size());
    for (const Carry& carry : loop_.carries) {
      initials.push_back(carry.initial ? std::optional(holdings_.carried(*carry.initial))
                                       : std::nullopt);
    }
    holdings_.open(false);
    std::vector<ValueId> entries(initials.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const Carry& carry = loop_.carries[i];
      if (!carry.initial) continue;
      entries[i] = holdings_.add_like(carry.entry, is_field(carry));
      holdings_.put(carry.entry, {region_.made(carry.entry)->kind, {entries[i]}});
    }
    write_trip(whole, stride);
    std::vector<Home> results;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      Home& home = results.emplace_back(*holdings_.home_of(loop_.carries[i].result));
      if (home.kind == Home::Kind::whole) home.values.resize(1);
      for (ValueId& value : home.values) {
        const Carry carry{initials[i], initials[i] ? entries[i] : twin(value), value, twin(value)};
        value = whole.carries.emplace_back(carry).result;
      }
    }
    whole.body = holdings_.close();
    const Loop written{
        .id = whole.id, .count = whole.count, .count_is_read = whole.count_is_read, .body = {}};
    holdings_.block().emplace_back(std::move(whole));

    holdings_.put(loop_.count, {Home::Kind::whole, {written.count}});
    const Int64 left_over = loop_.repeat % stride;
    for (std::size_t i = 0; i < results.size(); ++i)
      holdings_.put(left_over > 0 ? loop_.carries[i].entry : loop_.carries[i].result, results[i]);
    if (left_over > 0) write_trip(written, left_over);
  }

private:
  bool is_field(const Carry& carry) const { return holdings_.is_large(carry.entry); }

  ValueId twin(ValueId value) const {
    Plan& plan = holdings_.plan();
    const ValueId made = add_twin(plan, value);
    plan.values[made].split = plan.values[value].split;
    plan.values[made].type.mapped = false;
    return made;
  }

  // The rows of a field would have to be mended after every pass.
  bool can_collect(const Append& append) const {
    const Home* from = region_.made(append.from);
    const bool is_own = std::ranges::count(loop_.collected, append.rows) > 0;
    if (is_own) holdings_.expect_rows(append.rows);
    if (from == nullptr || from->kind == Home::Kind::share) return false;
    if (from->kind == Home::Kind::parts) return holdings_.can_collect_parts(append, *from);
    const Home* rows = holdings_.home_of(append.rows);
    return rows == nullptr || rows->kind == Home::Kind::whole;
  }

  bool can_carry(const Carry& carry) const {
    const Home* yield = region_.made(carry.yield);
    if (yield == nullptr) return false;
    if (yield->kind == Home::Kind::share &&
        holdings_.type_of(carry.yield).shape[0] != region_.rows())
      return false;
    return carry.initial ? yield->kind == region_.made(carry.entry)->kind
                         : !region_.uses().contains(carry.entry);
  }

  // What is handed on must be right where the next pass needs it.
  Needs needs_of(Int64 passes) const {
    Needs needs;
    for (const Carry& carry : loop_.carries) {
      if (region_.made(carry.yield)->kind == Home::Kind::share) needs[carry.yield] = 0;
      if (carry.initial && is_field(carry)) needs[carry.entry] = 0;
    }
    for (Int64 pass = 0; pass < passes; ++pass) {
      const Needs next = needs;
      for (const Carry& carry : loop_.carries) {
        if (carry.initial && is_field(carry))
          needs[carry.yield] = std::max(needs[carry.yield], next.at(carry.entry));
      }
      needs = region_.needs_before(std::move(needs));
    }
    return needs;
  }

  Loop write_passes(const Loop& whole, Int64 passes, const Window& window, std::size_t index,
                    Bindings& bindings) {
    Loop part{.id = holdings_.plan().loop_count++,
              .repeat = passes,
              .count = holdings_.add_like(loop_.count, false),
              .count_is_read = whole.count_is_read,
              .body = {},
              .where = loop_.where,
              .part = Part{whole.id, whole.count}};
    Bindings inner = bindings;
    inner[loop_.count] = part.count;
    for (const Carry& carry : loop_.carries) {
      if (!carry.initial) continue;
      if (!is_field(carry)) bindings[carry.entry] = holdings_.whole(carry.entry);
      inner[carry.entry] = twin(bindings.at(carry.entry));
    }
    region_.write_steps(window, inner, part.body);
    for (const Action& action : loop_.body) {
      const auto* append = std::get_if<Append>(&action);
      if (append == nullptr) continue;
      const Home& from = *region_.made(append->from);
      const bool is_part = from.kind == Home::Kind::parts;
      if (is_part) holdings_.collect_parts(*append, from.join);
      if (is_part ? !inner.contains(append->from) : index > 0) continue;
      const ValueId rows =
          is_part ? holdings_.rows_for_part(*append, index) : holdings_.rows_for(*append, false);
      part.body.emplace_back(Append{inner.at(append->from), rows, part.count});
    }
    for (const Carry& carry : loop_.carries) {
      if (!inner.contains(carry.yield)) continue;  // an idle window has no part
      const ValueId yield = inner[carry.yield];
      part.carries.push_back(
          {carry.initial ? std::optional(bindings.at(carry.entry)) : std::nullopt,
           carry.initial ? inner[carry.entry] : twin(yield), yield, twin(yield)});
      bindings[carry.result] = part.carries.back().result;
    }
    bindings[loop_.count] = part.count;
    return part;
  }

  // From the homes of the entries to those of the results and the count.
  void write_trip(const Loop& whole, Int64 passes) {
    std::vector<std::pair<ValueId, ValueId>> results{{loop_.count, loop_.count}};
    for (const Carry& carry : loop_.carries) results.emplace_back(carry.result, carry.yield);
    region_.write(needs_of(passes), results,
                  [&](const Window& window, std::size_t index, Bindings& bindings, Block& block) {
                    Loop part = write_passes(whole, passes, window, index, bindings);
                    block.emplace_back(std::move(part));
                  });
  }

  Holdings& holdings_;
  const Loop& loop_;
  Region region_;
};

Compute with_repeats(Compute step, const std::string& parameter, Int64 repeats) {
  step.task = part_of(step.task);
  set_parameter(step.task, parameter, std::to_string(repeats));
  step.stays_alone = true;
  return step;
}

void unfold_step(Plan& plan, const Compute& step, const Distribution& distribution, Block& into) {
  std::string refusal;
  std::optional<Division> division;
  if (!step.inputs.empty() && step.outputs.size() == 1 &&
      is_large(step.task.inputs[0], distribution))
    division = divide(step.task, std::vector(step.inputs.size(), 1), distribution.ranks,
                      plan.device, refusal);
  const auto counted =
      std::ranges::find(step.task.arguments, division ? division->repeats : "", &Argument::name);
  if (counted == step.task.arguments.end() || counted->integer < 2 || division->reach() == 0)
    return void(into.emplace_back(step));
  const Int64 each = round_up(passes_an_exchange(ceil_div(division->reach(), counted->integer),
                                                 step.task.inputs[0], distribution),
                              division->partition.repeats_together);
  if (counted->integer <= each) return void(into.emplace_back(step));

  // The last step takes what is left over, and keeps the name of the result.
  const Int64 trips = (counted->integer - 1) / each;
  const auto field = [&] { return add_twin(plan, step.outputs[0]); };
  const Carry carry{step.inputs[0], field(), field(), field()};
  Compute trip = with_repeats(step, counted->name, each);
  trip.inputs[0] = carry.entry;
  trip.outputs[0] = carry.yield;
  into.emplace_back(Loop{.id = plan.loop_count++,
                         .repeat = trips,
                         .count = plan.add_value({{DType::int64}, "count"}, step.task.where),
                         .carries = {carry},
                         .body = {trip},
                         .where = step.task.where});
  Compute last = with_repeats(step, counted->name, counted->integer - trips * each);
  last.inputs[0] = carry.result;
  into.emplace_back(std::move(last));
}

void unfold_in(Plan& plan, Block& block, const Distribution& distribution) {
  Block unfolded;
  for (Action& action : block) {
    for (Block* inner : blocks(action)) unfold_in(plan, *inner, distribution);
    const auto* step = std::get_if<Compute>(&action);
    step != nullptr ? unfold_step(plan, *step, distribution, unfolded)
                    : unfolded.push_back(std::move(action));
  }
  block = std::move(unfolded);
}

}  // namespace

Loop shell_of(const Loop& loop, Holdings& holdings) {
  Loop shell = loop;
  shell.body.clear();
  shell.carries.clear();
  shell.collected.clear();
  shell.count = holdings.add_like(loop.count, false);
  if (shell.part) shell.part->base = holdings.whole(loop.part->base);
  return shell;
}

bool write_in_trips(Holdings& holdings, const Loop& loop, const Distribution& distribution,
                    const Divider& divider) {
  Trips trips(holdings, loop);
  if (!loop.is_counted() || loop.repeat == 0 || !trips.admit(divider)) return false;
  trips.write(distribution);
  return true;
}

void unfold_repeats(Plan& plan, const Distribution& distribution) {
  unfold_in(plan, plan.actions, distribution);
}

}  // namespace kp::host::sharing
