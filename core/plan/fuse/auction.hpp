// Asking plugins what they bid to run steps as one kernel, and making a step of the bids.
#pragma once

#include "plan/fuse/description.hpp"

namespace kp::host::fusion {

/// Steps that are to be one kernel.
struct Request {
  std::vector<ValueId> inputs{};
  std::vector<const Member*> members{};
  std::vector<ValueId> outputs{};
};

class RawGroup;

/// Plugins whose estimates compare with each other.
class Auction {
public:
  /// In the order to hold them. A provider of groups/1 has a unit of its own, and so an auction to
  /// itself. The last is among all who offer groups/2.
  static std::vector<Auction> all(Plan& plan, const Registry& registry);

  /// The lowest bid; none if every plugin refuses, and then `reasons` says why.
  std::optional<double> seconds(const Request& request, std::string* reasons = nullptr) const;

  /// A step like any other. Each bid is an implementation of its operation, so `tune` races them.
  Compute bind(const Request& request) const;

  Plan& plan() const { return *plan_; }

private:
  struct Bidder {
    const Plugin* plugin;
    kp_groups_extension table;
    bool needs_descriptions;

    bool may_see(const Member& member) const;
  };

  Auction(Plan& plan, std::vector<Bidder> bidders) : plan_(&plan), bidders_(std::move(bidders)) {}

  std::multimap<double, const Bidder*> bids(const Request& request, const RawGroup& group,
                                            std::string* reasons = nullptr) const;

  Plan* plan_;
  std::vector<Bidder> bidders_;
};

/// A step by itself as a group, which runs its description. None if it has no description, or if no
/// plugin takes that, and then `reasons` says why.
std::optional<Task> as_described(const Task& task, const Registry& registry,
                                 const DeviceInfo& device, std::string& reasons);

}  // namespace kp::host::fusion
