// What an operation's reference says a task's outputs should be, and how near is near enough.
#pragma once

#include "registry/task.hpp"
#include "verify/compare.hpp"

namespace kp::host {

class Oracle {
public:
  /// False if the operation has no `reference` that takes the task.
  static bool exists_for(const Task& task);
  /// True if the whole reference would take long.
  static bool is_slow_for(const Task& task);

  /// Runs the reference on these host inputs; where that is slow and the operation can, only on
  /// a sample of elements.
  Oracle(const Task& task, const std::vector<HostTensor>& inputs);

  bool is_sampled() const { return !indices_.empty(); }
  Tolerance tolerance(std::size_t output) const { return tolerances_[output]; }
  /// Of the first output that is wrong, or else the one with the largest error.
  Comparison judge(const std::vector<HostTensor>& outputs) const;

private:
  std::vector<HostTensor> expected_;
  std::vector<Int64> indices_;
  std::vector<Tolerance> tolerances_;
};

}  // namespace kp::host
