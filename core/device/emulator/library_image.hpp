// The loaded library that holds a kernel: its memory, its __shared__ variables and its source
// lines.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "device/emulator/fault.hpp"

namespace kp::host::emulator {

struct SourceLine {
  std::string file;  ///< or, with no line table or no addr2line to read it, a library and an offset
  int line = 0;

  auto operator<=>(const SourceLine&) const = default;
};

std::string to_string(const SourceLine& line);
SourceLine source_line_of(const Site& site);
/// Asks for many return addresses of one library at once, which source_line_of() then knows.
void look_up_source_lines(std::span<const void* const> codes);

class LibraryImage {
public:
  struct Symbol {
    std::string mangled;
    std::size_t bytes = 0;
  };

  explicit LibraryImage(const void* kernel);

  /// Code, constants and __device__ variables.
  std::span<const char> memory() const { return memory_; }
  /// The calling thread's copy of the thread-local variables, __shared__ ones among them.
  std::span<const char> thread_locals() const { return thread_locals_; }
  /// Null if the library is stripped, or nothing starts at that offset.
  const Symbol* thread_local_at(std::size_t offset) const;

  std::string function_name(const void* function) const;
  /// The writable variable that holds an address, and where it starts. Null if there is none.
  std::pair<const char*, const Symbol*> variable_at(const void* address) const;
  const std::string& path() const { return path_; }

private:
  struct Symbols {
    std::map<std::size_t, Symbol> functions;
    std::map<std::size_t, Symbol> variables;
    std::map<std::size_t, Symbol> thread_locals;
  };
  const Symbols& symbols() const;

  std::string path_;
  std::span<const char> memory_;
  std::span<const char> thread_locals_;
};

}  // namespace kp::host::emulator
