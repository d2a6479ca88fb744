// Lets a plugin bid to run several steps as one kernel. A `const kp::Bidder` at namespace scope
// looks at a group, and either throws a Refusal or says how long it would take, and how:
//
//   const kp::Bidder bidder([](const kp::Group& group) -> kp::Bid {
//     if (group.members[0].operation != "conv") throw kp::Refusal("not a convolution");
//     const Conv conv = read_conv(group);
//     return {.seconds = conv.seconds(group.device()),
//             .name = "tuned",
//             .prepare = [conv](const kp::Problem& problem) { return compile(conv, problem); }};
//   });
//
// The host merges steps where the lowest bid for them together is less than the sum of the lowest
// bids for them apart. So a step for which nobody bids alone joins no group.
#pragma once

#include <kernelpipe/fusion.hpp>
#include <memory>
#include <span>

namespace kp {

struct GroupMember {
  std::string operation;                   ///< in lower case
  Problem problem;                         ///< its types and parameters, until the bidder returns
  std::optional<Description> description;  ///< none unless its operation is Fusable
  std::vector<std::size_t> operands;       ///< an earlier value for each of the step's inputs
  TensorType result;
};

/// Values are numbered: first the inputs, then the result of each member in turn.
struct Group {
  std::vector<TensorType> inputs{};
  std::vector<GroupMember> members{};
  std::vector<std::size_t> outputs{};  ///< the values to store, the largest first
  const kp_group* raw = nullptr;       ///< until the bidder returns

  const TensorType& type(std::size_t value) const {
    return value < inputs.size() ? inputs[value] : members.at(value - inputs.size()).result;
  }
  const kp_device& device() const { return members.at(0).problem.device(); }
};

/// A price, and an implementation as in ImplementationSpec, for a step that has the group's inputs
/// and outputs and no parameters. Most bids are dropped: leave the costly work to `prepare`.
struct Bid {
  double seconds = 0;  ///< of one launch: wall time on a GPU, and one core's time on a CPU
  std::string name{};
  unsigned flags = 0;
  std::vector<std::string> configs{};  ///< for `tune` to search; Problem::config has its choice
  std::function<Support(const Problem&)> supports{};  ///< may refuse a configuration
  std::function<std::size_t(const Problem&)> workspace{};
  std::function<Launcher(const Problem&)> prepare{};
};

namespace detail {

struct BidderSpec {
  Bid (*bid)(const Group&);
};

inline TensorType type_from(const kp_tensor_type& raw) {
  return {from_dlpack(raw.dtype).value_or(DType::float32), {raw.shape, raw.shape + raw.rank}};
}

inline std::optional<Description> description_from(const kp_description* raw) {
  if (raw == nullptr || raw->reduction < 0 || raw->reduction > KP_REDUCTION_ARGMAX ||
      raw->boundary < 0 || raw->boundary > KP_BOUNDARY_MIRROR) {
    return std::nullopt;  // or one that is newer than this header
  }
  return Description{raw->expression,
                     {raw->names, raw->names + raw->name_count},
                     std::string(boundary_names[raw->boundary]),
                     raw->cval,
                     static_cast<Reduction>(raw->reduction),
                     raw->reduced_axes,
                     from_dlpack(raw->widen_to)};
}

inline Group group_from(const kp_group& raw) {
  Group group{.outputs = {raw.outputs, raw.outputs + raw.output_count}, .raw = &raw};
  for (const kp_tensor_type* input : std::span(raw.inputs, raw.input_count))
    group.inputs.push_back(type_from(*input));
  for (const kp_member* member : std::span(raw.members, raw.member_count)) {
    group.members.push_back({member->operation,
                             Problem(*member->problem),
                             description_from(member->description),
                             {member->operands, member->operands + member->problem->input_count},
                             type_from(*member->result)});
  }
  return group;
}

/// Of this plugin's bidders.
KP_LOCAL inline Bid lowest_bid(const kp_group& raw) {
  const Group group = group_from(raw);
  std::optional<Bid> lowest;
  std::string refusals;
  for (const BidderSpec& bidder : declared<BidderSpec>()) {
    try {
      Bid bid = bidder.bid(group);
      if (!lowest || bid.seconds < lowest->seconds) lowest = std::move(bid);
    } catch (const Refusal& refusal) {
      refusals.append(refusals.empty() ? "" : "; ").append(refusal.what());
    }
  }
  if (!lowest) throw Refusal(refusals);
  return std::move(*lowest);
}

/// A bid that was taken, as a kp_implementation whose context it is.
class BoundBid {
public:
  BoundBid(Bid bid, const kp_device& device) : bid_(std::move(bid)), configs_(bid_.configs.size()) {
    std::ranges::transform(bid_.configs, configs_.begin(), &std::string::c_str);
    raw_ = {sizeof(kp_implementation),
            this,
            "",
            bid_.name.c_str(),
            "",
            device.kind,
            bid_.flags,
            0,
            nullptr,
            configs_.size(),
            configs_.data(),
            callback<kp_supports_args, BoundBid, answer_supports>,
            callback<kp_workspace_args, BoundBid, answer_workspace>,
            callback<kp_prepare_args, BoundBid, answer_prepare>,
            launch,
            release};
  }
  BoundBid(const BoundBid&) = delete;
  BoundBid& operator=(const BoundBid&) = delete;

  const kp_implementation* raw() const { return &raw_; }

private:
  static void answer_supports(const BoundBid& self, const Problem& problem,
                              kp_supports_args& args) {
    const Support support = self.bid_.supports ? self.bid_.supports(problem) : Support{};
    args.in_place_inputs = support.in_place_inputs;
    args.tensor_core_cost = support.tensor_core_cost;
  }
  static void answer_workspace(const BoundBid& self, const Problem& problem,
                               kp_workspace_args& args) {
    args.bytes = self.bid_.workspace ? self.bid_.workspace(problem) : 0;
  }
  static void answer_prepare(const BoundBid& self, const Problem& problem, kp_prepare_args& args) {
    args.state = new Launcher(self.bid_.prepare(problem));
  }

  Bid bid_;
  std::vector<const char*> configs_;
  kp_implementation raw_{};
};

KP_LOCAL inline kp_status estimate_bid(kp_estimate_args* args) noexcept {
  return guarded(*args->message, [&] { args->seconds = lowest_bid(*args->group).seconds; });
}

KP_LOCAL inline kp_status bind_bid(kp_bind_args* args) noexcept {
  return guarded(*args->message, [&] {
    auto bound = std::make_unique<BoundBid>(lowest_bid(*args->group), *args->device);
    args->implementation = bound.release()->raw();
  });
}

KP_LOCAL inline void unbind_bid(const kp_implementation* implementation) noexcept {
  delete static_cast<const BoundBid*>(implementation->context);
}

}  // namespace detail

struct KP_LOCAL Bidder {
  /// A plugin may have several. `bid` gives the same answer whenever it sees the same group.
  explicit Bidder(Bid (*bid)(const Group&)) noexcept {
    static const kp_groups_extension table{sizeof(kp_groups_extension), detail::estimate_bid,
                                           detail::bind_bid, detail::unbind_bid};
    static const Extension extension({KP_EXTENSION_BIDS, &table});
    detail::declared<detail::BidderSpec>().push_back({bid});
  }
};

}  // namespace kp
