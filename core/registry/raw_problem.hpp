// A Task in the ABI's structs, and the way into a plugin's callbacks.
#pragma once

#include <functional>
#include <mutex>

#include "registry/task.hpp"

namespace kp::host {

using Pointers = std::vector<void*>;

/// Plugins are promised one caller at a time. What they return lasts only until their next call, so
/// whoever plans or prepares beside other threads holds this throughout.
std::recursive_mutex& plugin_mutex();

/// Keeps its own copy of everything that the structs point to.
class RawProblem {
public:
  explicit RawProblem(Task task, DeviceInfo device = describe_cpu(), std::string config = {},
                      std::size_t workspace_limit = unlimited);
  RawProblem(const RawProblem&) = delete;
  RawProblem& operator=(const RawProblem&) = delete;

  void set_data(const Pointers& inputs, const Pointers& outputs);
  const kp_problem* get() const { return &problem_; }
  const Task& task() const { return task_; }

  /// Fills the fields that every argument struct starts with, and calls. A refusal comes back as
  /// the message; a failure throws.
  template <class Args>
  std::optional<kp_message> call(const Plugin& plugin, kp_status (*callback)(Args*),
                                 const void* context, Args& args) const {
    const std::scoped_lock lock(plugin_mutex());
    return call_unlocked(plugin, callback, context, args);
  }

  /// The same, but it may run beside other threads' calls if the implementation allows that.
  std::optional<kp_message> launch(const Implementation& implementation,
                                   kp_launch_args& args) const;

  /// Rejects the task with a plugin's refusal, at the parameter that it names.
  [[noreturn]] void reject_with(const kp_message& refusal) const;

private:
  template <class Args>
  std::optional<kp_message> call_unlocked(const Plugin& plugin, kp_status (*callback)(Args*),
                                          const void* context, Args& args) const {
    args.struct_size = sizeof args;
    args.context = context;
    args.problem = get();
    return guarded(plugin, [&](kp_message& message) {
      args.message = &message;
      return callback(&args);
    });
  }

  std::optional<kp_message> guarded(const Plugin& plugin,
                                    const std::function<kp_status(kp_message&)>& body) const;
  DLTensor* describe(const TensorType& type, DLDeviceType memory, void* data = nullptr);

  Task task_;
  DeviceInfo device_;
  std::string config_;
  kp_device raw_device_;
  std::deque<Shape> extents_;
  std::deque<DLTensor> tensors_;
  std::deque<kp_value> values_;
  std::vector<DLTensor*> inputs_;
  std::vector<DLTensor*> outputs_;
  std::vector<const char*> input_names_;
  std::vector<const kp_value*> parameters_;
  std::unique_ptr<RawProblem> whole_;
  kp_problem problem_{};
};

/// The path of the plugin whose code is running, or null. Safe to call in a signal handler.
const char* running_plugin() noexcept;

}  // namespace kp::host
