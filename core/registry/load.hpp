// Loading one library. Each function throws a std::exception that gives the reason for a refusal.
#pragma once

#include <kernelpipe/abi.h>

#include <filesystem>

namespace kp::host {

/// The library stays loaded: unloading one that holds CUDA code is not safe.
const kp_plugin* load_plugin(const std::filesystem::path& library, const kp_host& host);

/// Refuses a library that crashes, exits or hangs while it loads, by trying it in another process.
using Probe = void (*)(const std::filesystem::path& library, const kp_host& host);

/// A Probe that forks, and so needs a process with one thread.
void try_loading_in_child(const std::filesystem::path& library, const kp_host& host);

/// Refuses declarations that the host could not safely use.
void vet_declarations(const kp_plugin& plugin);

}  // namespace kp::host
