#pragma once

#include <filesystem>

namespace kp::host {

/// The folder above the bin/ or lib/ that this code was loaded from.
const std::filesystem::path& installation_folder();

}  // namespace kp::host
