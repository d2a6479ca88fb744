// The loaded plugin that holds a kernel: its memory, its __shared__ variables and its source lines.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "device/emulator/fault.hpp"

namespace kp::host::emulator {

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
  /// `file:line`, or the library and offset if there is no line table or no addr2line to read it.
  std::string describe(const Site& site) const;

private:
  struct Symbols {
    std::map<std::size_t, Symbol> functions;
    std::map<std::size_t, Symbol> thread_locals;
  };
  const Symbols& symbols() const;

  std::string path_;
  std::span<const char> memory_;
  std::span<const char> thread_locals_;
};

/// The last part of a demangled name, without its parameters: "tile", "sum<float>".
std::string short_name(const std::string& mangled);

}  // namespace kp::host::emulator
