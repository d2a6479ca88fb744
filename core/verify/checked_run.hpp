// One whole run of a plan, with everything that can make it fail a check.
#pragma once

#include "execute/executor.hpp"

namespace kp::host {

struct RunOptions {
  bool verify = false;  ///< check each launch against the reference
  bool trace = false;   ///< time each launch, inside loops too
  Progress progress{};
  Notes notes = ignore_note;
  bool groups_only = false;        ///< narrows `verify` to the fused launches
  std::optional<Saving> saving{};  ///< with none, `save` does nothing
  Team* team = nullptr;            ///< whose first rank then gets the failures of all
};

/// A stretch of a run, in milliseconds from its start.
struct Span {
  std::string name{};
  double start = 0;
  double duration = 0;
  bool on_device = true;
};

/// The checks of one step, over all its launches.
struct Verified {
  double error = 0;  ///< the largest relative one
  Int64 launches = 0;
  Int64 inconclusive_launches = 0;
  bool wrong = false;

  /// Not for a few launches: a solver's last steps work on little but rounding error.
  bool is_inconclusive() const { return !wrong && 2 * inconclusive_launches > launches; }
};

struct RunReport {
  /// Of what lies outside loops, and of those loops.
  std::map<const Action*, double> milliseconds{};
  double total_milliseconds = 0;
  std::map<std::size_t, Int64> passes{};  ///< of each loop, when it last ran
  std::map<const Compute*, Verified> verified{};
  std::map<std::string, HostTensor> results{};
  std::map<std::filesystem::path, Int64> saved_frames{};  ///< by the keys of SavedFrames
  std::vector<Error> failures{};  ///< of verification, loops and expectations
  std::vector<Span> spans{};
  std::shared_ptr<Executor> executor{};  ///< which CPU results are views into
};

/// Writes no file but those of `save`.
RunReport run_checked(const Plan& plan, Device& device, const RunOptions& options = {});

/// After a run: the loops and expectations that were not met. `results` has those under `expect`.
std::vector<Error> find_failures(const Plan& plan, Executor& executor,
                                 const std::map<std::string, HostTensor>& results);

/// Adds the plan's output files to `files`.
void add_output_files(const Plan& plan, const RunReport& report, OutputFiles& files);

}  // namespace kp::host
