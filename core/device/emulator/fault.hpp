// A mistake that the emulator caught, and who made it where.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kp::host::emulator {

/// A place in a kernel: its source line if that is known, and otherwise a return address.
struct Site {
  const char* file = nullptr;
  int line = 0;
  const void* code = nullptr;
};

struct Deed {
  std::uint64_t block = 0;
  std::uint32_t thread = 0;
  std::string what;
  Site site;
};

struct Fault {
  std::string title;
  std::vector<Deed> deeds;
  std::string advice{};
};

}  // namespace kp::host::emulator
