// Asking a step's operation to describe it as an expression.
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
  std::shared_ptr<const Description> description;  ///< null if its operation gives none

  /// False if it names its implementation, must stay alone, has several outputs, or is a group.
  bool may_join() const {
    return !compute.impl && !compute.stays_alone && compute.outputs.size() == 1 &&
           !compute.task.group;
  }
};

Member described(Compute compute, const DeviceInfo& device);

/// Throws for a plugin that breaks the rules of fusion_abi.h.
[[noreturn]] void blame(const Plugin& plugin, const std::string& cause, const Location& where);

/// Calls into an extension. False if the plugin refuses, which adds to `reasons`; a failure throws.
template <class Args>
bool call(const Plugin& plugin, kp_status (*callback)(Args*), Args& args, const Location& where,
          std::string* reasons = nullptr) {
  kp_message message{sizeof(kp_message), {}, {}};
  args.struct_size = sizeof args;
  args.message = &message;
  const kp_status status = callback(&args);
  message.text[sizeof message.text - 1] = '\0';
  if (status == KP_REFUSED && reasons != nullptr)
    reasons->append(reasons->empty() ? "" : "; ").append(message.text);
  if (status == KP_OK || status == KP_REFUSED) return status == KP_OK;
  blame(plugin, std::string("fusion failed: ") + message.text, where);
}

}  // namespace kp::host::fusion
