// What a task's outputs should be, fused or not, and how near is near enough.
#pragma once

#include "verify/reference.hpp"

namespace kp::host {

class Oracle {
public:
  /// Why the task cannot be checked; empty if it can.
  static std::string why_none_for(const Task& task);
  static bool exists_for(const Task& task) { return why_none_for(task).empty(); }
  /// True if the whole reference would take long.
  static bool is_slow_for(const Task& task);

  /// Runs the reference on these host inputs; where that is slow and the operation can, only on
  /// a sample of elements.
  Oracle(const Task& task, const HostTensors& inputs);

  bool is_sampled() const { return !indices_.empty(); }
  /// True if an output's tolerance is as large as its data.
  bool is_inconclusive() const { return inconclusive_; }
  Tolerance tolerance(std::size_t output) const { return tolerances_[output]; }
  /// Of the first output that is wrong, or else the one with the largest error.
  Comparison judge(const HostTensors& outputs) const;

private:
  void expect(const HostTensor& value, double allowance, const HostTensors& inputs);

  HostTensors expected_;
  std::vector<Int64> indices_;
  std::vector<Tolerance> tolerances_;
  bool inconclusive_ = false;
};

}  // namespace kp::host
