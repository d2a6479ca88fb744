// Values to buffers.
//
// Each carried name is copied on its way into a loop and at the end of each pass, so that no two
// carries share a value. A copy whose source dies there just takes over the source's buffer, so
// nearly all of them cost nothing. What is left to do after a pass is to hand each carry's last
// buffer to its entry: by making them one buffer if their lives allow, else by rotating pointers.
#include <algorithm>
#include <set>
#include <utility>

#include "plan/arena.hpp"
#include "plan/lifetimes.hpp"
#include "plan/passes.hpp"

namespace kp::host {
namespace {

// On the emulator a stray access must not land in another argument.
constexpr std::size_t red_zone_bytes = 4096;

void add_copy(Plan& plan, Block& block, ValueId& value) {
  Value copy = plan.values[value];
  copy.type.mapped = false;
  const ValueId to = plan.add_value(copy.type, copy.where);
  block.emplace_back(Copy{std::exchange(value, to), to});
}

void isolate_carries(Plan& plan, Block& block) {
  Block isolated;
  for (Action& action : block) {
    for (Block* inner : blocks(action)) isolate_carries(plan, *inner);
    if (auto* loop = std::get_if<Loop>(&action)) {
      for (Carry& carry : loop->carries) {
        if (carry.initial) add_copy(plan, isolated, *carry.initial);
        add_copy(plan, loop->body, carry.yield);
      }
    }
    isolated.push_back(std::move(action));
  }
  block = std::move(isolated);
}

class Allocator {
public:
  Allocator(Plan& plan, const PlanOptions& options)
      : plan_(plan), options_(options), lives_(find_lifetimes(plan, options.keep_inputs)) {}

  void run() {
    for (const PlannedInput& input : plan_.inputs) give_new(input.value);
    walk(plan_.actions);
    for (Value& value : plan_.values) value.buffer = merged(value.buffer);
    for (Loop* loop : loops_in(plan_.actions)) {
      for (std::vector<BufferId>& cycle : loop->rotations) {
        for (BufferId& buffer : cycle) buffer = merged(buffer);
      }
    }
    for (const PlannedInput& input : plan_.inputs) {
      if (std::holds_alternative<Borrowed>(input.source)) borrow(buffer_of(input.value));
    }
    if (options_.borrow_outputs) borrow_outputs();
    const bool emulating = plan_.device.kind == DeviceKind::emulator;
    plan_.arena_bytes = lay_out(tenancies_, emulating ? red_zone_bytes : 0);
    for (BufferId id = 0; id < tenancies_.size(); ++id)
      plan_.buffers[id].offset = tenancies_[id].offset;
  }

private:
  void borrow(BufferId buffer) {
    plan_.buffers[buffer].borrowed = true;
    tenancies_[buffer].bytes = 0;
  }

  // A loop's graphs hold its pointers, so a new address has them recorded again. That takes longer
  // than to copy a small result. A GPU also exchanges buffers in whole words.
  bool must_stay_put(BufferId buffer) const {
    constexpr std::size_t small_bytes = std::size_t{16} << 20U;
    const std::size_t bytes = plan_.buffers[buffer].bytes;
    return plan_.device.kind == DeviceKind::cuda && (bytes < small_bytes || bytes % 16 != 0);
  }

  void borrow_outputs() {
    std::set<BufferId> taken;
    for (const PlannedInput& input : plan_.inputs) taken.insert(buffer_of(input.value));
    for (const Action& action : plan_.actions) {
      if (!std::holds_alternative<Loop>(action)) continue;
      for (const BufferId buffer : buffers_of(plan_, action)) {
        if (must_stay_put(buffer)) taken.insert(buffer);
      }
    }
    for (const Output& output : plan_.pipeline.outputs) {
      const Value& value = plan_.values[plan_.results.at(output.name.text).value];
      if (value.type.bytes() == plan_.buffers[value.buffer].bytes && !taken.contains(value.buffer))
        borrow(value.buffer);
    }
  }

  BufferId add_buffer(std::size_t bytes, const Lifetime& life, bool mapped = false) {
    plan_.buffers.push_back({bytes, mapped});
    tenancies_.push_back({mapped ? 0 : bytes, life.first, life.last});
    merged_into_.push_back(merged_into_.size());
    return merged_into_.back();
  }

  BufferId merged(BufferId buffer) const {
    while (merged_into_[buffer] != buffer) buffer = merged_into_[buffer];
    return buffer;
  }

  BufferId buffer_of(ValueId value) const { return merged(plan_.values[value].buffer); }

  void hold(BufferId buffer, const Lifetime& life) {
    tenancies_[buffer].first = std::min(tenancies_[buffer].first, life.first);
    tenancies_[buffer].last = std::max(tenancies_[buffer].last, life.last);
  }

  void give_new(ValueId value) {
    const Operand& type = plan_.values[value].type;
    plan_.values[value].buffer = add_buffer(type.bytes(), lives_.values[value], type.mapped);
  }

  void give_buffer(ValueId value, BufferId buffer) {
    hold(plan_.values[value].buffer = buffer, lives_.values[value]);
  }

  void give_same(ValueId value, ValueId donor) { give_buffer(value, buffer_of(donor)); }

  ValueId base_of(ValueId value) const { return plan_.values[value].base.value_or(value); }

  // Buffers change hands whole, so a view of a part has none to give.
  bool can_donate(ValueId donor, ValueId value) const {
    const Operand& type = plan_.values[donor].type;
    const ValueId base = base_of(donor);
    return lives_.values[base].last == lives_.values[value].first && !type.mapped &&
           type.bytes() == plan_.values[base].type.bytes() &&
           TensorType(type) == TensorType(plan_.values[value].type);
  }

  // The same value may come in twice, and then both uses must allow it. Another view of the same
  // memory rules it out.
  std::optional<ValueId> in_place_donor(const Compute& step) const {
    std::set<ValueId> barred;
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      if (i >= 64 || (step.offer.support.in_place_inputs >> i & 1U) == 0)
        barred.insert(step.inputs[i]);
    }
    for (const ValueId input : step.inputs) {
      const auto overlaps = [&](ValueId other) {
        return other != input && base_of(other) == base_of(input);
      };
      if (!barred.contains(input) && std::ranges::none_of(step.inputs, overlaps) &&
          can_donate(input, step.outputs[0]))
        return input;
    }
    return std::nullopt;
  }

  std::optional<ValueId> donor_for(const Compute& step, std::size_t output) const {
    const FusedGroup* const group = step.task.group.get();
    if (group == nullptr || !group->passes)
      return output == 0 ? in_place_donor(step) : std::nullopt;
    return output < group->passes->carried ? std::optional(step.inputs[output]) : std::nullopt;
  }

  void walk(Block& block) {
    for (Action& action : block) {
      const Lifetime& moment = lives_.actions.at(&action);
      match(
          action, [&](Compute& step) { walk(step, moment); },
          [&](Copy& copy) {
            can_donate(copy.from, copy.to) ? give_same(copy.to, copy.from) : give_new(copy.to);
          },
          [](Append&) {}, [](Save&) {}, [](Require&) {},
          [&](Transfer& transfer) {
            for (const ValueId value : transfer.outputs) give_new(value);
          },
          [&](Combine& combine) { give_new(combine.to); }, [&](Loop& loop) { walk(loop, moment); });
    }
  }

  void walk(Compute& step, const Lifetime& moment) {
    if (step.is_view) return give_same(step.outputs[0], step.inputs[0]);
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      const std::optional<ValueId> donor = donor_for(step, i);
      donor ? give_same(step.outputs[i], *donor) : give_new(step.outputs[i]);
    }
    const bool borrows_host = plan_.device.kind == DeviceKind::cuda &&
                              step.offer.implementation->device() == DeviceKind::cpu;
    step.workspace = add_buffer(borrows_host ? 0 : step.offer.workspace_bytes, moment);
  }

  void walk(Loop& loop, const Lifetime& whole) {
    give_new(loop.count);
    for (const ValueId rows : loop.collected) give_new(rows);
    for (const Carry& carry : loop.carries) {
      carry.initial ? give_same(carry.entry, *carry.initial) : give_new(carry.entry);
    }
    walk(loop.body);

    std::map<BufferId, BufferId> takes;  // each entry's buffer, and whose memory it takes
    for (const Carry& carry : loop.carries) {
      const BufferId entry = buffer_of(carry.entry);
      const BufferId yield = buffer_of(carry.yield);
      if (tenancies_[entry].last < tenancies_[yield].first) {
        merged_into_[yield] = entry;
        tenancies_[yield].bytes = plan_.buffers[yield].bytes = 0;
      } else if (entry != yield) {
        takes[entry] = yield;
        hold(yield, whole);
      }
      hold(entry, whole);
    }
    loop.rotations = close_cycles(std::move(takes));
    for (const Carry& carry : loop.carries)
      give_buffer(carry.result, left_in(loop, buffer_of(carry.entry)));
  }

  // Where the passes are counted in advance, so are the rotations, and nothing need move back.
  static BufferId left_in(const Loop& loop, BufferId entry) {
    if (!loop.is_counted()) return entry;
    for (const std::vector<BufferId>& cycle : loop.rotations) {
      if (const auto found = std::ranges::find(cycle, entry); found != cycle.end())
        return cycle[(found - cycle.begin() + loop.runs() % std::ssize(cycle)) % cycle.size()];
    }
    return entry;
  }

  // A chain ends in a buffer that the body writes; it takes the memory that the chain's head frees.
  static std::vector<std::vector<BufferId>> close_cycles(std::map<BufferId, BufferId> takes) {
    std::set<BufferId> taken;
    for (const auto& [entry, yield] : takes) taken.insert(yield);
    std::vector<std::vector<BufferId>> cycles;
    while (!takes.empty()) {
      auto link =
          std::ranges::find_if(takes, [&](auto& any) { return !taken.contains(any.first); });
      if (link == takes.end()) link = takes.begin();
      std::vector<BufferId>& cycle = cycles.emplace_back(1, link->first);
      for (; link != takes.end(); link = takes.find(cycle.back())) {
        if (link->second != cycle.front()) cycle.push_back(link->second);
        takes.erase(link);
      }
    }
    return cycles;
  }

  Plan& plan_;
  const PlanOptions& options_;
  Lifetimes lives_;
  std::vector<Tenancy> tenancies_;
  std::vector<BufferId> merged_into_;
};

}  // namespace

void assign_buffers(Plan& plan, const PlanOptions& options) {
  isolate_carries(plan, plan.actions);
  Allocator(plan, options).run();
}

}  // namespace kp::host
