// One operation applied to tensors of known types, and the questions its plugin answers about it.
#pragma once

#include "base/device_info.hpp"
#include "registry/arguments.hpp"

namespace kp::host {

struct Operand : TensorType {
  std::string name{};
  bool mapped = false;
};

struct FusedGroup;

struct Task {
  const Operation* operation = nullptr;
  std::vector<Operand> inputs{};
  std::vector<Argument> arguments{};
  std::vector<TensorType> outputs{};
  Location where{};
  std::shared_ptr<const FusedGroup> group{};  ///< what it stands for, if it is fused
  std::shared_ptr<const Task> whole{};        ///< what it is a part of, among ranks
};

struct FusedMember {
  Task task{};
  std::vector<std::size_t> operands{};  ///< an earlier value for each of its inputs
  std::string label{};                  ///< such as "y = map(x)"
};

/// How a step repeats its members, as kp_loop describes.
struct Passes {
  Int64 count = 1;
  std::size_t carried = 0;
  std::size_t collected = 0;
  bool counted = false;
};

/// Steps that run as one. Values are numbered: first the fused task's inputs, then each member's
/// result in turn.
struct FusedGroup {
  std::vector<FusedMember> members{};
  std::vector<std::size_t> outputs{};
  std::shared_ptr<const Operation> operation{};  ///< its implementations are bids, lowest first
  std::optional<Passes> passes{};                ///< if they are a loop's body, blocked in time
};

/// Checks the inputs and parameters, and infers the outputs.
Task make_task(const Operation& operation, std::vector<Operand> inputs,
               std::span<const Entry> parameters, const Location& where);

/// Fills in `task.outputs`, or rejects the task with its plugin's message.
void infer_outputs(Task& task);

/// The plugin's figures; for one that gives none, the bytes of the inputs and outputs.
Cost cost_of(const Task& task);

/// Empty unless the task is fused.
std::vector<std::string> member_labels(const Task& task);

/// Equal for tasks that compute the same from the same types, whatever their tensors are called.
std::string signature(const Task& task);

inline constexpr std::size_t unlimited = ~std::size_t{0};

/// An implementation's answer for one task.
struct Offer {
  const Implementation* implementation = nullptr;
  std::string config{};
  std::size_t workspace_limit = unlimited;
  std::string refusal{};  ///< empty if it takes the task
  Support support{};
  std::size_t workspace_bytes = 0;

  bool accepted() const { return refusal.empty(); }
  /// Such as "shared" or "shared[tile=16]".
  std::string label() const;
};

Offer ask(const Implementation& implementation, const Task& task, const DeviceInfo& device,
          const std::string& config = {}, std::size_t workspace_limit = unlimited);

}  // namespace kp::host
