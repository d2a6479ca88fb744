// One whole run of a plan, with everything that can make it fail a check.
#pragma once

#include "execute/executor.hpp"

namespace kp::host {

struct RunOptions {
  bool verify = false;  ///< check each launch against the reference
  bool trace = false;   ///< time each launch, inside loops too
  Progress progress{};
  Notes notes = ignore_note;
};

/// A stretch of a run, in milliseconds from its start.
struct Span {
  std::string name{};
  double start = 0;
  double duration = 0;
  bool on_device = true;
};

struct RunReport {
  /// Of what lies outside loops, and of those loops.
  std::map<const Action*, double> milliseconds{};
  double total_milliseconds = 0;
  std::map<std::size_t, Int64> passes{};              ///< of each loop, when it last ran
  std::map<const Compute*, double> verified_error{};  ///< the largest relative error seen
  std::map<std::string, HostTensor> results{};
  std::vector<Error> failures{};  ///< of verification, loops and expectations
  std::vector<Span> spans{};
  std::shared_ptr<Executor> executor{};  ///< which CPU results are views into
};

/// Writes no file.
RunReport run_checked(const Plan& plan, Device& device, const RunOptions& options = {});

/// Adds the plan's output files to `files`.
void add_output_files(const Plan& plan, const RunReport& report, OutputFiles& files);

}  // namespace kp::host
