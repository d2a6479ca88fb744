#include "plan/plan.hpp"

#include <fmt/format.h>
#include <kernelpipe/loops_abi.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace kp::host {
namespace {

template <class Wanted, class AnyBlock>
std::vector<Wanted*> gather(AnyBlock& block) {
  std::vector<Wanted*> found;
  for_each_action(block, [&](auto& action) {
    if (auto* wanted = std::get_if<std::remove_const_t<Wanted>>(&action)) found.push_back(wanted);
  });
  return found;
}

}  // namespace

std::vector<ValueId> reads(const Action& action) {
  using Values = std::vector<ValueId>;
  return match(
      action, [](const Compute& step) { return step.inputs; },
      [](const Copy& copy) { return Values{copy.from}; },
      [](const Append& append) { return Values{append.from, append.rows, append.count}; },
      [](const Save& save) { return save.values; }, [](const Require&) { return Values{}; },
      [](const Transfer& transfer) { return transfer.inputs; },
      [](const Combine& combine) { return combine.parts; },
      [](const Loop& loop) {
        Values values;
        for (const Carry& carry : loop.carries) {
          if (carry.initial) values.push_back(*carry.initial);
          values.push_back(carry.yield);
        }
        if (loop.part) values.push_back(loop.part->base);
        if (!loop.condition) return values;
        for (const auto& [term, value] : loop.condition->reads) values.push_back(value);
        return values;
      });
}

std::vector<ValueId> writes(const Action& action) {
  using Values = std::vector<ValueId>;
  return match(
      action, [](const Compute& step) { return step.outputs; },
      [](const Copy& copy) { return Values{copy.to}; },
      [](const Append&) { return Values{}; },  // its rows are the loop's
      [](const Save&) { return Values{}; }, [](const Require&) { return Values{}; },
      [](const Transfer& transfer) { return transfer.outputs; },
      [](const Combine& combine) { return Values{combine.to}; },
      [](const Loop& loop) {
        Values values = loop.collected;
        values.push_back(loop.count);
        for (const Carry& carry : loop.carries)
          values.insert(values.end(), {carry.entry, carry.result});
        return values;
      });
}

std::vector<Block*> blocks(Action& action) {
  using Blocks = std::vector<Block*>;
  return match(
      action, [](Compute&) { return Blocks{}; }, [](Copy&) { return Blocks{}; },
      [](Append&) { return Blocks{}; }, [](Save&) { return Blocks{}; },
      [](Require&) { return Blocks{}; }, [](Transfer&) { return Blocks{}; },
      [](Combine&) { return Blocks{}; }, [](Loop& loop) { return Blocks{&loop.body}; });
}

std::vector<const Block*> blocks(const Action& action) {
  const std::vector<Block*> inner = blocks(const_cast<Action&>(action));
  return {inner.begin(), inner.end()};
}

std::string Loop::label() const {
  if (!name.empty()) return name;
  if (kind == Kind::every_arm) return "every";
  return kind == Kind::loop ? "loop" : kind == Kind::if_arm ? "if" : "else";
}

Int64 Loop::period() const {
  constexpr Int64 as_good_as_never = Int64{1} << 30U;
  Int64 passes = 1;
  for (const std::vector<BufferId>& cycle : rotations) {
    passes = std::min(std::lcm(passes, std::ssize(cycle)), as_good_as_never);
  }
  return passes;
}

ValueId Plan::add_value(Operand type, Location where) {
  values.push_back({std::move(type), std::move(where)});
  return values.size() - 1;
}

std::vector<const Compute*> computes_in(const Block& block) { return gather<const Compute>(block); }
std::vector<Compute*> computes_in(Block& block) { return gather<Compute>(block); }
std::vector<const Loop*> loops_in(const Block& block) { return gather<const Loop>(block); }
std::vector<Loop*> loops_in(Block& block) { return gather<Loop>(block); }

std::set<BufferId> buffers_of(const Plan& plan, const Action& loop) {
  std::set<BufferId> buffers;
  const std::span alone(&loop, 1);
  for_each_action(alone, [&](const Action& action) {
    for (const auto& values : {reads(action), writes(action)}) {
      for (const ValueId value : values) buffers.insert(plan.values[value].buffer);
    }
  });
  return buffers;
}

bool involves_ranks(const Plan& plan, const Block& block) {
  const auto is_sent = [](const Transfer* any) { return any->phase == Transfer::Phase::send; };
  return plan.ranks.count > 1 &&
         (std::ranges::any_of(gather<const Transfer>(block), is_sent) ||
          !gather<const Combine>(block).empty() || !gather<const Save>(block).empty());
}

std::vector<const Transfer*> transfers_in(const Block& block) {
  return gather<const Transfer>(block);
}

std::size_t message_buffer_bytes(const Plan& plan) {
  std::size_t bytes = 0;
  for (const Transfer* transfer : transfers_in(plan.actions)) {
    for (const Transfer::Message& message : transfer->messages)
      bytes = std::max(bytes, message.offset + message.bytes);
  }
  return bytes;
}

bool has_groups(const Plan& plan) {
  return std::ranges::any_of(computes_in(plan.actions),
                             [](const Compute* step) { return step->task.group != nullptr; });
}

const Loop& first_part(const Loop& loop) {
  const std::vector<const Loop*> inner = loops_in(loop.body);
  return **std::ranges::find_if(inner, [](const Loop* any) { return any->part && !any->is_head; });
}

Int64 passes_a_trip(const Loop& loop) {
  if (loop.stride == 1) return 1;
  if (loop.has_parts) return passes_a_trip(first_part(loop));
  const Offer& offer = computes_in(loop.body).front()->offer;
  const auto table = offer.implementation->plugin->table<kp_loops_extension>(KP_EXTENSION_LOOPS);
  return table.passes_a_trip(offer.implementation->raw, offer.config.c_str());
}

std::string describe(const Plan& plan, const Compute& compute) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  inputs.reserve(compute.inputs.size());
  outputs.reserve(compute.outputs.size());
  for (const Operand& input : compute.task.inputs) inputs.push_back(input.name);
  for (const ValueId output : compute.outputs) outputs.push_back(plan.values[output].type.name);
  const bool alone = compute.step_numbers.size() == 1;
  std::string label = alone ? use_path(compute.task.where) : "";
  label += (label.empty() || compute.name.empty() ? "" : "/") + compute.name;
  return fmt::format("{}{}{} = {}({})", label, label.empty() ? "" : ": ", joined(outputs),
                     compute.task.operation->name, joined(inputs));
}

}  // namespace kp::host
