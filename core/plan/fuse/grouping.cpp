// Two greedy passes. The first merges groups while that saves time. The second takes each result
// that is still stored, and asks whether its readers had better compute it again themselves.
#include "plan/fuse/grouping.hpp"

#include <algorithm>
#include <ranges>

#include "plan/views.hpp"

namespace kp::host::fusion {
namespace {

// These keep planning linear in the length of the pipeline.
constexpr std::size_t most_steps = 32;
constexpr std::size_t most_distance = 16;

// Steps that share nothing save only a launch, and together hold more memory at once.
constexpr std::size_t small_bytes = std::size_t{1} << 20U;

// A view needs no bid to join a group. It gains next to nothing, but the step behind it may.
constexpr double view_seconds = 1e-9;

bool intersect(const Values& a, const Values& b) {
  return std::ranges::any_of(a, [&](ValueId value) { return b.contains(value); });
}

}  // namespace

Grouping::Grouping(const Auction& auction, std::vector<Member> steps, Values wanted)
    : auction_(&auction), steps_(std::move(steps)), wanted_(std::move(wanted)) {
  std::vector<Group> alone;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Compute& step = steps_[i].compute;
    alone.push_back({{i},
                     {step.inputs.begin(), step.inputs.end()},
                     {step.outputs.begin(), step.outputs.end()}});
    count_readers(alone.back(), 1);
    for (const ValueId output : step.outputs) makers_[output] = i;
  }
  // A step that nothing reads was still asked for, perhaps to be timed.
  for (const auto& [value, maker] : makers_) {
    if (readers_[value] == 0) wanted_.insert(value);
  }
  for (Group& group : alone) {
    if (const Member& step = steps_[*group.steps.begin()]; step.may_join()) {
      group.seconds = auction.seconds(request_for(group));
      if (!group.seconds && start_of_view(step.compute.task)) group.seconds = view_seconds;
    }
    groups_.push_back(std::move(group));
    for (std::optional position = groups_.size() - 1; position;)
      position = merge_backward(*position);
  }
  for (std::size_t home = groups_.size(); home-- > 0;) {
    const std::set<std::size_t> members = groups_[home].steps;
    for (const std::size_t step : std::views::reverse(members)) recompute(home, step);
  }
  std::erase_if(groups_, [](const Group& group) { return group.steps.empty(); });
}

double Grouping::seconds() const {
  double total = 0;
  for (const Group& group : groups_) total += group.seconds.value_or(0);
  return total;
}

Request Grouping::request_for(const Group& group) const {
  Request request{
      {group.inputs.begin(), group.inputs.end()}, {}, {group.outputs.begin(), group.outputs.end()}};
  for (const std::size_t step : group.steps) request.members.push_back(&steps_[step]);
  // Only the first output can take over an input's memory.
  std::ranges::stable_sort(request.outputs, std::greater{}, [&](ValueId value) {
    return auction_->plan().values[value].type.bytes();
  });
  return request;
}

void Grouping::append_to(Block& block) const {
  for (const Group& group : groups_) {
    block.emplace_back(group.steps.size() == 1 ? steps_[*group.steps.begin()].compute
                                               : auction_->bind(request_for(group)));
  }
}

void Grouping::count_readers(const Group& group, int by) {
  for (const ValueId input : group.inputs) readers_[input] += by;
}

// Finds the outputs, given the `change` to each value's readers, and drops steps that feed none.
Group Grouping::complete(const std::set<std::size_t>& steps,
                         const std::map<ValueId, int>& change) const {
  Group group;
  for (const std::size_t index : std::views::reverse(steps)) {
    const Compute& step = steps_[index].compute;
    const ValueId value = step.outputs[0];
    const int readers = readers_.at(value) + (change.contains(value) ? change.at(value) : 0);
    if (readers > 0 || wanted_.contains(value)) group.outputs.insert(value);
    if (group.inputs.erase(value) == 0 && !group.outputs.contains(value)) continue;
    group.steps.insert(index);
    group.inputs.insert(step.inputs.begin(), step.inputs.end());
  }
  return group;
}

// Fills in the new groups from their steps. None if one of them cannot be a kernel.
std::optional<double> Grouping::gain(Replacements& replacements) const {
  double saved = 0;
  std::map<ValueId, int> change;
  for (const auto& [position, group] : replacements) {
    if (!groups_[position].seconds || group.steps.size() > most_steps) return std::nullopt;
    saved += *groups_[position].seconds;
    for (const ValueId input : groups_[position].inputs) --change[input];
  }
  // Readers come later than makers, so each group learns of its readers in time.
  for (auto& [position, group] : std::views::reverse(replacements)) {
    group = complete(group.steps, change);
    if (group.steps.empty()) continue;
    for (const ValueId input : group.inputs) ++change[input];
    group.seconds = auction_->seconds(request_for(group));
    if (!group.seconds) return std::nullopt;
    saved -= *group.seconds;
  }
  return saved;
}

bool Grouping::is_worth_trying(const Group& a, const Group& b) const {
  const auto is_small = [&](ValueId value) {
    return auction_->plan().values[value].type.bytes() <= small_bytes;
  };
  return intersect(a.outputs, b.inputs) || intersect(a.inputs, b.inputs) ||
         (std::ranges::all_of(a.outputs, is_small) && std::ranges::all_of(b.outputs, is_small));
}

// The groups between two that must wait for the earlier. None if the later waits for one of them.
std::optional<std::set<std::size_t>> Grouping::held_back(std::size_t earlier,
                                                         std::size_t later) const {
  std::set<std::size_t> waiting;
  Values awaited = groups_[earlier].outputs;
  for (std::size_t between = earlier + 1; between < later; ++between) {
    const Group& group = groups_[between];
    if (!intersect(group.inputs, awaited)) continue;
    if (intersect(group.outputs, groups_[later].inputs)) return std::nullopt;
    waiting.insert(between);
    awaited.insert(group.outputs.begin(), group.outputs.end());
  }
  return waiting;
}

// Merges a group with the earlier one that gains most, and gives the position of the result.
std::optional<std::size_t> Grouping::merge_backward(std::size_t position) {
  double best_gain = 0;
  std::size_t best = position;
  Group merged;
  for (std::size_t other = position; other-- > position - std::min(position, most_distance);) {
    if (!is_worth_trying(groups_[other], groups_[position]) || !held_back(other, position))
      continue;
    Replacements replacements{{other, {}}, {position, {groups_[position].steps}}};
    replacements[position].steps.insert(groups_[other].steps.begin(), groups_[other].steps.end());
    if (const double saved = gain(replacements).value_or(0); saved > best_gain) {
      best_gain = saved;
      best = other;
      merged = std::move(replacements[position]);
    }
  }
  if (best == position) return std::nullopt;

  count_readers(groups_[best], -1);
  count_readers(groups_[position], -1);
  count_readers(merged, 1);
  const std::set<std::size_t> waiting = *held_back(best, position);
  std::vector<Group> order;
  for (std::size_t i = best + 1; i < position; ++i) {
    if (!waiting.contains(i)) order.push_back(std::move(groups_[i]));
  }
  const std::size_t landed = best + order.size();
  order.push_back(std::move(merged));
  for (const std::size_t i : waiting) order.push_back(std::move(groups_[i]));
  const auto first = groups_.begin() + static_cast<std::ptrdiff_t>(best);
  groups_.erase(std::ranges::move(order, first).out);
  return landed;
}

void Grouping::recompute(std::size_t home, std::size_t step) {
  if (!groups_[home].seconds) return;
  const ValueId value = steps_[step].compute.outputs[0];
  if (!groups_[home].outputs.contains(value) || wanted_.contains(value)) return;

  // The step, and those before it whose results are not stored.
  std::set<std::size_t> needed{step};
  for (const std::size_t index : std::views::reverse(groups_[home].steps)) {
    if (!needed.contains(index)) continue;
    for (const ValueId input : steps_[index].compute.inputs) {
      if (auction_->plan().values[input].type.mapped) return;  // it would cross the bus again
      if (groups_[home].inputs.contains(input) || groups_[home].outputs.contains(input)) continue;
      needed.insert(makers_.at(input));
    }
  }

  Replacements replacements{{home, {groups_[home].steps}}};
  for (std::size_t i = home + 1; i < std::min(groups_.size(), home + most_distance); ++i) {
    if (!groups_[i].inputs.contains(value)) continue;
    replacements[i].steps = groups_[i].steps;
    replacements[i].steps.insert(needed.begin(), needed.end());
  }
  if (std::ssize(replacements) - 1 != readers_[value] || gain(replacements).value_or(0) <= 0)
    return;
  for (auto& [position, group] : replacements) {
    count_readers(groups_[position], -1);
    count_readers(group, 1);
    groups_[position] = std::move(group);
  }
}

}  // namespace kp::host::fusion
