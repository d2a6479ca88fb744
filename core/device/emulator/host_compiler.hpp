// Builds a run-time kernel, or a whole program, for the emulator, as a shared library in the cache.
#pragma once

#include "base/notes.hpp"
#include "device/jit.hpp"

namespace kp::host::emulator {

/// The SDK's stand-in for CUDA and its hooks, as text.
struct Kit {
  std::vector<JitFile> files;
  std::string gcc_checks;  ///< flags, with semicolons between them
  std::string clang_checks;
  std::string wraps;
};

/// cmake/emulator_kit.cmake defines it.
Kit embedded_kit();

/// The library's path. The compiler is $CXX, or else c++. Threads may call it at once.
std::string build_library(const JitUnit& unit);

struct ProgramSources {
  std::vector<std::string> files;
  std::vector<std::string> folders;  ///< -I
  std::vector<std::string> macros;   ///< -D
};

/// A library that exports `main`. Rejects what does not compile, in one line.
std::string build_program(const ProgramSources& sources, const Notes& notes);

}  // namespace kp::host::emulator
