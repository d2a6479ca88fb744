#include "plan/fuse/auction.hpp"

#include <kernelpipe/epilogue_abi.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "registry/raw_problem.hpp"

namespace kp::host::fusion {

/// A Request in the ABI's structs.
class RawGroup {
public:
  RawGroup(const Plan& plan, const Request& request, const kp_epilogue_extension* epilogues)
      : plan_(plan), device_(plan.device.raw()) {
    for (const ValueId input : request.inputs) inputs_.push_back(add_value(input));
    for (const Member* member : request.members) {
      const Compute& step = member->compute;
      const std::size_t* operands = lists_.emplace_back(numbers_of(step.inputs)).data();
      members_.push_back({sizeof(kp_member),
                          member->description ? &member->description->raw : nullptr, operands,
                          add_value(step.outputs[0]), step.task.operation->name.c_str(),
                          problems_.emplace_back(step.task, plan.device).get()});
      member_list_.push_back(&members_.back());
    }
    group_ = {sizeof(kp_group),
              inputs_.size(),
              inputs_.data(),
              member_list_.size(),
              member_list_.data(),
              request.outputs.size(),
              lists_.emplace_back(numbers_of(request.outputs)).data(),
              epilogues};
    const Passes passes = request.passes.value_or(Passes{});
    loop_ = {sizeof(kp_loop), &group_,          passes.count,
             passes.carried,  passes.collected, passes.counted ? 1 : 0};
  }

  /// The arguments of estimate or bind.
  template <class Args>
  Args arguments() const {
    Args args{};
    if constexpr (requires { args.loop; }) {
      args.loop = &loop_;
    } else {
      args.group = &group_;
    }
    args.device = &device_;
    return args;
  }

  std::vector<std::size_t> numbers_of(const std::vector<ValueId>& values) const {
    std::vector<std::size_t> list(values.size());
    std::ranges::transform(values, list.begin(), [&](ValueId value) { return numbers_.at(value); });
    return list;
  }

private:
  const kp_tensor_type* add_value(ValueId value) {
    const TensorType& type = plan_.values[value].type;
    numbers_[value] = types_.size();
    types_.push_back({sizeof(kp_tensor_type), to_dlpack(type.dtype), type.rank(), {}});
    std::ranges::copy(type.shape, types_.back().shape);
    return &types_.back();
  }

  const Plan& plan_;
  kp_device device_;
  std::map<ValueId, std::size_t> numbers_;
  std::deque<kp_tensor_type> types_;
  std::deque<std::vector<std::size_t>> lists_;
  std::deque<RawProblem> problems_;
  std::deque<kp_member> members_;
  std::vector<const kp_tensor_type*> inputs_;
  std::vector<const kp_member*> member_list_;
  kp_group group_{};
  kp_loop loop_{};
};

namespace {

const Location& place_of(const Request& request) { return request.members[0]->compute.task.where; }

const kp_epilogue_extension* first_epilogue_writer(const Registry& registry) {
  for (const Plugin& plugin : registry.plugins()) {
    if (plugin.table<kp_epilogue_extension>(KP_EXTENSION_EPILOGUE).write != nullptr)
      return static_cast<const kp_epilogue_extension*>(plugin.extension(KP_EXTENSION_EPILOGUE));
  }
  return nullptr;
}

/// The operation of one group. The plugins keep their implementations until this goes.
class GroupOperation : public Operation {
public:
  explicit GroupOperation(const Plugin& winner) : Operation{&declaration_, &winner, "fused"} {
    declaration_.struct_size = sizeof declaration_;
    declaration_.name = "fused";
  }

  void add(const Plugin& bidder, std::shared_ptr<const kp_implementation> bound,
           const Location& where) {
    const kp_implementation& known = known_.emplace_back(read_sized(bound.get()));
    bound_.push_back(std::move(bound));
    if (known.launch == nullptr) blame(bidder, "a group's implementation has no launch", where);
    std::string label = lowercase(text_or_empty(known.name));
    // A tuning record knows its winner by name.
    while (std::ranges::count(implementations, label, &Implementation::name) > 0)
      label = lowercase(bidder.raw->name) + "." + label;
    implementations.push_back({&known, &bidder, label});
  }

private:
  kp_operation declaration_{};
  std::deque<kp_implementation> known_;
  std::vector<std::shared_ptr<const kp_implementation>> bound_;
};

}  // namespace

std::vector<Auction> Auction::all(Plan& plan, const Registry& registry) {
  const auto is_whole = [](const auto& table) {
    return table.estimate != nullptr && table.bind != nullptr && table.unbind != nullptr;
  };
  std::vector<Auction> auctions;
  std::vector<Bidder> rivals;
  for (const Plugin& plugin : registry.plugins()) {
    auto groups = plugin.table<kp_groups_extension>(KP_EXTENSION_BIDS);
    auto loops = plugin.table<kp_loops_extension>(KP_EXTENSION_LOOPS);
    if (!is_whole(groups)) groups = {};
    if (!is_whole(loops) || loops.passes_a_trip == nullptr) loops = {};
    if (is_whole(groups) || is_whole(loops)) rivals.push_back({&plugin, groups, loops, false});
    const auto own = plugin.table<kp_groups_extension>(KP_EXTENSION_GROUPS);
    if (!is_whole(groups) && is_whole(own))
      auctions.push_back(Auction(plan, {{&plugin, own, {}, true}}));
  }
  if (!rivals.empty())
    auctions.push_back(Auction(plan, std::move(rivals), first_epilogue_writer(registry)));
  return auctions;
}

// A plugin that lost a clash of names would take the step for one of its own operation.
bool Auction::Bidder::may_see(const Member& member) const {
  if (member.description) return true;
  const Operation& operation = *member.compute.task.operation;
  return member.may_join() && !needs_descriptions &&
         (operation.plugin == plugin || !plugin->declares(operation.name));
}

Outcome Auction::Bidder::estimate(const Request& request, const RawGroup& group) const {
  const auto is_visible = [&](const Member* member) { return may_see(*member); };
  if (!std::ranges::all_of(request.members, is_visible)) return {};
  Outcome outcome;
  const auto ask = [&](auto* callback, auto& args) {
    if (callback != nullptr && call(*plugin, callback, args, place_of(request), &outcome.refusal) &&
        std::isfinite(args.seconds)) {
      outcome.seconds = args.seconds;
    }
  };
  if (request.passes) {
    auto args = group.arguments<kp_loop_estimate_args>();
    args.blamed = request.members.size();
    ask(loops.estimate, args);
    if (args.blamed < request.members.size()) outcome.blamed = request.members[args.blamed];
  } else {
    auto args = group.arguments<kp_estimate_args>();
    ask(table.estimate, args);
  }
  return outcome;
}

std::shared_ptr<const kp_implementation> Auction::Bidder::bind(const Request& request,
                                                               const RawGroup& group) const {
  const auto ask = [&](const auto& from, auto args) {
    if (!call(*plugin, from.bind, args, place_of(request)) || args.implementation == nullptr)
      blame(*plugin, "a plugin refused a group that it had bid for", place_of(request));
    return std::shared_ptr<const kp_implementation>(
        args.implementation, [unbind = from.unbind](const kp_implementation* bound) {
          const std::scoped_lock lock(plugin_mutex());
          unbind(bound);
        });
  };
  return request.passes ? ask(loops, group.arguments<kp_loop_bind_args>())
                        : ask(table, group.arguments<kp_bind_args>());
}

// `refused` takes the first refusal that blames a member, or else the first of all.
std::multimap<double, const Auction::Bidder*> Auction::bids(const Request& request,
                                                            const RawGroup& group,
                                                            Outcome& refused) const {
  std::multimap<double, const Bidder*> offered;
  for (const Bidder& bidder : bidders_) {
    Outcome answer = bidder.estimate(request, group);
    if (answer.seconds) {
      offered.emplace(*answer.seconds, &bidder);
    } else if (refused.refusal.empty() || (refused.blamed == nullptr && answer.blamed != nullptr)) {
      refused = std::move(answer);
    }
  }
  return offered;
}

Outcome Auction::outcome(const Request& request) const {
  Outcome refused;
  const auto offered = bids(request, RawGroup(*plan_, request, epilogues_), refused);
  return offered.empty() ? refused : Outcome{offered.begin()->first};
}

Compute Auction::bind(const Request& request, const std::vector<ValueId>& results) const {
  const RawGroup raw(*plan_, request, epilogues_);
  const Location& where = place_of(request);
  std::shared_ptr<GroupOperation> operation;
  Outcome refused;
  for (const auto& [price, bidder] : bids(request, raw, refused)) {
    if (!operation) operation = std::make_shared<GroupOperation>(*bidder->plugin);
    operation->add(*bidder->plugin, bidder->bind(request, raw), where);
  }
  if (!operation) fail("a plugin withdrew its bid for a group", "--no-fuse does without");

  FusedGroup group{
      .outputs = raw.numbers_of(request.outputs), .operation = operation, .passes = request.passes};
  Compute compute{.task = {.operation = operation.get(), .where = where},
                  .inputs = request.inputs,
                  .outputs = results};
  for (const ValueId input : request.inputs)
    compute.task.inputs.push_back(plan_->values[input].type);
  for (const ValueId output : results) compute.task.outputs.push_back(plan_->values[output].type);
  for (const Member* member : request.members) {
    const Compute& step = member->compute;
    compute.step_numbers.push_back(step.step_numbers[0]);
    group.members.push_back({step.task, raw.numbers_of(step.inputs), describe(*plan_, step)});
  }
  compute.task.group = std::make_shared<const FusedGroup>(std::move(group));
  return compute;
}

std::optional<Task> as_described(const Task& task, const Registry& registry,
                                 const DeviceInfo& device, std::string& reasons) {
  Plan plan{.device = device};
  Compute step{.task = task, .step_numbers = {0}};
  for (const Operand& input : task.inputs) step.inputs.push_back(plan.add_value(input, {}));
  for (const TensorType& output : task.outputs)
    step.outputs.push_back(plan.add_value({output}, {}));
  const Member member = described(step, device);
  if (!member.description) return std::nullopt;
  const Request request{step.inputs, {&member}, step.outputs};
  for (const Auction& auction : Auction::all(plan, registry)) {
    const Outcome outcome = auction.outcome(request);
    if (outcome.seconds) return auction.bind(request).task;
    if (reasons.empty()) reasons = outcome.refusal;
  }
  if (reasons.empty()) reasons = "no plugin runs groups";
  return std::nullopt;
}

}  // namespace kp::host::fusion
