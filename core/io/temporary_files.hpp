// The names that outputs have until they are complete.
#pragma once

#include <filesystem>

namespace kp::host {

/// Another on each call, and hidden.
std::string next_temporary_name();

/// Removes the temporary files of processes that were killed. Each folder is searched once.
void clear_stale_temporaries(const std::filesystem::path& folder);

}  // namespace kp::host
