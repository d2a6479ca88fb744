// Asking plugins what they bid to run steps as one kernel, and making a step of the bids.
#pragma once

#include <kernelpipe/loops_abi.h>

#include "plan/fuse/description.hpp"

namespace kp::host::fusion {

/// Steps that are to be one kernel.
struct Request {
  std::vector<ValueId> inputs{};
  std::vector<const Member*> members{};
  std::vector<ValueId> outputs{};
  std::optional<Passes> passes{};  ///< if they are a loop's body
};

struct Outcome {
  std::optional<double> seconds{};  ///< the lowest bid; none if every plugin refuses
  std::string refusal{};            ///< and then why
  const Member* blamed = nullptr;   ///< for that refusal
};

class RawGroup;

/// Plugins whose estimates compare with each other.
class Auction {
public:
  /// In the order to hold them. A provider of groups/1 has a unit of its own, and so an auction to
  /// itself. The last is among all who offer groups/2.
  static std::vector<Auction> all(Plan& plan, const Registry& registry);

  Outcome outcome(const Request& request) const;
  std::optional<double> seconds(const Request& request) const { return outcome(request).seconds; }

  /// A step like any other. Each bid is an implementation of its operation, so `tune` races them.
  Compute bind(const Request& request) const { return bind(request, request.outputs); }
  /// A loop's step writes other values than its body's.
  Compute bind(const Request& request, const std::vector<ValueId>& results) const;

  Plan& plan() const { return *plan_; }

private:
  struct Bidder {
    const Plugin* plugin;
    kp_groups_extension table;
    kp_loops_extension loops;  ///< either table may be empty
    bool needs_descriptions;

    bool may_see(const Member& member) const;
    Outcome estimate(const Request& request, const RawGroup& group) const;
    std::shared_ptr<const kp_implementation> bind(const Request& request,
                                                  const RawGroup& group) const;
  };

  Auction(Plan& plan, std::vector<Bidder> bidders, const kp_epilogue_extension* epilogues = nullptr)
      : plan_(&plan), bidders_(std::move(bidders)), epilogues_(epilogues) {}

  std::multimap<double, const Bidder*> bids(const Request& request, const RawGroup& group,
                                            Outcome& refused) const;

  Plan* plan_;
  std::vector<Bidder> bidders_;
  const kp_epilogue_extension* epilogues_;
};

/// A step by itself as a group, which runs its description. None if it has no description, or if no
/// plugin takes that, and then `reasons` says why.
std::optional<Task> as_described(const Task& task, const Registry& registry,
                                 const DeviceInfo& device, std::string& reasons);

}  // namespace kp::host::fusion
