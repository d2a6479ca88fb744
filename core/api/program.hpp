// A pipeline, planned for one device and one set of input types. It never changes, so threads share
// it.
#pragma once

#include "plan/planner.hpp"

namespace kp::host {

class Program {
public:
  struct Result {
    std::string name;
    ValueId value;
    bool is_written_in_place;  ///< or else it is copied out
  };

  /// `supplied` names the inputs whose memory a call lends, in the order in which it does.
  Program(std::shared_ptr<const Registry> registry, Pipeline pipeline, const PlanOptions& options,
          const std::vector<std::string>& supplied = {});

  const Plan& plan() const { return plan_; }
  const std::vector<ValueId>& arguments() const { return arguments_; }
  /// One for each name under `outputs`.
  const std::vector<Result>& results() const { return results_; }

  std::optional<int> gpu() const;
  bool saves() const { return saves_; }
  /// True if only the end of a run tells what became of it.
  bool waits() const { return waits_; }
  /// True if every step takes tensors that are aligned only as their elements are.
  bool takes_unaligned() const { return takes_unaligned_; }
  /// Rejects a program that cannot be part of a caller's graph.
  void require_capturable() const;

private:
  std::shared_ptr<const Registry> registry_;
  Plan plan_;
  std::vector<ValueId> arguments_;
  std::vector<Result> results_;
  bool saves_ = false;
  bool waits_ = false;
  bool takes_unaligned_ = false;
};

}  // namespace kp::host
