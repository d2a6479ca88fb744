// Where a command is about to write: vetted before any time is spent, and before anything is lost.
#pragma once

#include "cli/shared_flags.hpp"

namespace kp::host {

/// Each file that a run of the plan writes, once; a numbered series appears as its pattern. Rejects
/// one that --confine forbids, and gives a note for one that leaves the output folder or takes
/// members from an archive that is read.
std::vector<std::filesystem::path> vet_outputs(const Plan& plan, const SharedFlags& flags);

/// Rejects a report, named by `flag`, that --confine forbids or that would replace a file that is
/// read or one of `outputs`. An empty path stands for no report.
void vet_report(const std::string& flag, const std::filesystem::path& path,
                const SharedFlags& flags, const std::vector<std::filesystem::path>& outputs = {});

/// Rejects a path that --confine forbids. Returns whether it lies in the output folder.
bool vet_confinement(const std::filesystem::path& path, const Location& mention,
                     const SharedFlags& flags);

}  // namespace kp::host
