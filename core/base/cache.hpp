// Small files that kernelpipe remembers for itself: compiled kernels and tuning records.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kp::host {

/// KERNELPIPE_CACHE_DIR, else kernelpipe under XDG_CACHE_HOME or ~/.cache; empty with no home.
std::filesystem::path cache_folder();

/// 64-bit FNV-1a in hexadecimal. It names stored files, so it never changes.
std::string content_hash(std::string_view bytes);

std::optional<std::string> read_whole(const std::filesystem::path& path);

/// Readers and other writers see the old file or the new one, never a mixture.
bool replace_whole(const std::filesystem::path& path, std::string_view bytes);

}  // namespace kp::host
