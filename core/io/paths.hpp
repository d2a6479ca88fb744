// Which file a path leads to, and whether this process has read it.
#pragma once

#include <filesystem>

namespace kp::host {

/// The one spelling of a file that need not exist: absolute, with every link followed, even one
/// that leads nowhere yet.
std::filesystem::path resolved_path(const std::filesystem::path& path);

bool lies_in_folder(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Records a pipeline or a data file, so that nothing replaces it by accident.
void remember_input(const std::filesystem::path& path);
bool is_remembered_input(const std::filesystem::path& path);

}  // namespace kp::host
