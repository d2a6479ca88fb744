#include "plan/fuse/loops.hpp"

#include <algorithm>

namespace kp::host::fusion {
namespace {

using Renaming = std::map<ValueId, ValueId>;

ValueId add_like(Plan& plan, ValueId value) {
  const Value model = plan.values[value];
  return plan.add_value(model.type, model.where);
}

ValueId renamed(const Renaming& renaming, ValueId value) {
  const auto found = renaming.find(value);
  return found != renaming.end() ? found->second : value;
}

// The group's steps once more, on renamed inputs. `renaming` learns their new results.
std::vector<Member> cloned(Plan& plan, const Grouping& body, const Group& group,
                           Renaming& renaming) {
  std::vector<Member> clones;
  for (const std::size_t index : group.steps) {
    Compute& clone = clones.emplace_back(body.steps()[index]).compute;
    for (ValueId& input : clone.inputs) input = renamed(renaming, input);
    const ValueId result = add_like(plan, clone.outputs[0]);
    clone.outputs[0] = renaming[body.steps()[index].compute.outputs[0]] = result;
  }
  return clones;
}

bool reads_mapped(const Plan& plan, const Loop& loop, const Group& group) {
  const auto is_mapped = [&](ValueId value) { return plan.values[value].type.mapped; };
  return std::ranges::any_of(group.inputs, is_mapped) ||
         std::ranges::any_of(loop.carries, [&](const Carry& carry) {
           return carry.initial && is_mapped(*carry.initial);
         });
}

// What it reads must be known one pass early: carried, or from outside the loop.
bool can_go_ahead(const Plan& plan, const Loop& loop, const Grouping& body, const Group& group) {
  const auto is_scalar = [&](ValueId value) { return plan.values[value].type.size() == 1; };
  const auto is_made_in_pass = [&](ValueId value) {
    return value == loop.count || std::ranges::any_of(body.groups(), [&](const Group& any) {
             return any.outputs.contains(value);
           });
  };
  return group.seconds && std::ranges::all_of(group.outputs, is_scalar) &&
         std::ranges::none_of(group.inputs, is_made_in_pass) && !reads_mapped(plan, loop, group);
}

// The steps of every group but one, in their first order.
std::vector<Member> steps_without(const Grouping& body, const Group& left_out) {
  std::set<std::size_t> indices;
  for (const Group& group : body.groups()) {
    if (&group != &left_out) indices.insert(group.steps.begin(), group.steps.end());
  }
  std::vector<Member> steps;
  steps.reserve(indices.size());
  for (const std::size_t index : indices) steps.push_back(body.steps()[index]);
  return steps;
}

void try_ahead(const Auction& auction, Loop& loop, Grouping& body, const Group& group,
               Values wanted, Block& before) {
  Plan& plan = auction.plan();
  Renaming first, next;
  for (const Carry& carry : loop.carries) {
    if (carry.initial) first[carry.entry] = *carry.initial;
    next[carry.entry] = carry.yield;
  }
  std::vector<Member> steps = steps_without(body, group);
  for (Member& clone : cloned(plan, body, group, next)) steps.push_back(std::move(clone));
  for (const ValueId output : group.outputs) wanted.insert(next[output]);
  Grouping shifted(auction, std::move(steps), std::move(wanted));
  const double saved = (body.seconds() - shifted.seconds()) * static_cast<double>(loop.repeat);
  if (saved <= *group.seconds) return;

  for (Member& clone : cloned(plan, body, group, first))
    before.emplace_back(std::move(clone.compute));
  for (const ValueId output : group.outputs) {
    loop.carries.push_back({first[output], output, next[output], add_like(plan, output)});
  }
  body = std::move(shifted);
}

}  // namespace

void compute_ahead(const Auction& auction, Loop& loop, Grouping& body, const Values& wanted,
                   Block& before) {
  const auto group = std::ranges::find_if(body.groups(), [&](const Group& any) {
    return can_go_ahead(auction.plan(), loop, body, any);
  });
  if (group != body.groups().end() && body.groups().size() > 1)
    try_ahead(auction, loop, body, *group, wanted, before);
}

}  // namespace kp::host::fusion
