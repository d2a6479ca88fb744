// The host's side of fusion_abi.h: asking plugins to describe steps, and to run groups of them.
#pragma once

#include <kernelpipe/fusion_abi.h>

#include "plan/plan.hpp"

namespace kp::host::fusion {

/// A copy of what an operation said of a step. It points into itself, so it is never moved.
struct Description {
  std::string expression{};
  std::vector<std::string> names{};
  std::vector<const char*> name_list{};
  kp_description raw{};
};

struct Member {
  Compute compute;
  std::shared_ptr<const Description> description;  ///< null if it must run alone
};

/// Asks the operation's plugin, unless the step names its implementation.
Member described(Compute compute, const DeviceInfo& device);

/// Described steps that are to be one kernel.
struct Request {
  std::vector<ValueId> inputs{};
  std::vector<const Member*> members{};
  std::vector<ValueId> outputs{};
};

/// A plugin that offers to run groups.
class Runner {
public:
  /// The first on the search path that runs groups on the plan's device, if any.
  static std::optional<Runner> find(Plan& plan, const Registry& registry);

  /// None if the plugin refuses.
  std::optional<double> seconds(const Request& request) const;

  /// A step like any other, with an operation of its own.
  Compute bind(const Request& request) const;

  Plan& plan() const { return *plan_; }

private:
  Runner(Plan& plan, const Plugin& plugin, const kp_groups_extension& table)
      : plan_(&plan), plugin_(&plugin), table_(&table) {}

  Plan* plan_;
  const Plugin* plugin_;
  const kp_groups_extension* table_;
};

}  // namespace kp::host::fusion
