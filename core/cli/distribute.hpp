// --distribute: the flags that shape it, and running a command as one rank of a team.
#pragma once

#include "cli/shared_flags.hpp"
#include "ranks/team.hpp"
#include "verify/checked_run.hpp"

namespace kp::host {

struct DistributeFlags {
  std::string split_from;
  std::string ghost_rows;

  /// `own`, then these.
  std::vector<Flag> with_distribution_flags(std::vector<Flag> own);
  Distribution distribution(const Ranks& ranks, bool shares_gpus = false) const;
};

/// Starts MPI, gives this rank its GPU and its share of the cores, and has one rank report each
/// error. The ranks that report nothing end well.
Exit as_one_of_a_team(SharedFlags& flags, const std::function<Exit(Team&)>& command);

/// Ranks that read tensors of other shapes would wait for each other for ever.
void require_same_inputs(const Plan& plan, Team& team);

/// Adds the plan's output files, and leaves the first rank with each printed result whole.
void add_output_files(const Plan& plan, RunReport& report, OutputFiles& files, Team& team);

}  // namespace kp::host
