// Builds a run-time kernel for the emulator, as a shared library in the cache.
#pragma once

#include "device/jit.hpp"

namespace kp::host::emulator {

/// The SDK's stand-in for CUDA and its hooks, as text.
struct Kit {
  std::vector<JitFile> files;
  std::string gcc_checks;  ///< flags, with semicolons between them
  std::string clang_checks;
};

/// cmake/emulator_kit.cmake defines it.
Kit embedded_kit();

/// The library's path. The compiler is $CXX, or else c++. Threads may call it at once.
std::string build_library(const JitUnit& unit);

}  // namespace kp::host::emulator
