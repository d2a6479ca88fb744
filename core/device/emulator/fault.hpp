// A mistake that the emulator caught, and who made it where.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace kp::host::emulator {

enum class FaultKind : std::uint8_t {
  race,
  same_value_race,
  out_of_bounds,
  host_pointer,
  device_pointer,
  use_after_free,
  invalid_free,
  write_to_input,
  unwritten_shared,
  misaligned,
  overflow,
  division,
  barrier,
  warp_mask,
  undefined_shuffle,
  invalid_launch,
  assertion,
  timeout,
  crash,
  other,
};

/// As reports and --allow spell them, in the same order.
inline constexpr std::array fault_kind_names{"race",
                                             "same-value-race",
                                             "out-of-bounds",
                                             "host-pointer",
                                             "device-pointer",
                                             "use-after-free",
                                             "invalid-free",
                                             "write-to-input",
                                             "unwritten-shared",
                                             "misaligned",
                                             "overflow",
                                             "division",
                                             "barrier",
                                             "warp-mask",
                                             "undefined-shuffle",
                                             "invalid-launch",
                                             "assertion",
                                             "timeout",
                                             "crash",
                                             "other"};

/// A place in the code: its source line if that is known, and otherwise a return address.
struct Site {
  const char* file = nullptr;
  int line = 0;
  const void* code = nullptr;

  auto operator<=>(const Site&) const = default;
};

/// What one thread did toward a fault.
struct Event {
  static constexpr std::uint64_t on_host = ~std::uint64_t{0};

  std::uint64_t block = on_host;
  std::uint32_t thread = 0;
  std::string what{};
  Site site{};
};

struct Fault {
  FaultKind kind;
  std::string title;
  std::vector<Event> events;
  std::string advice{};
  bool is_warning = false;
};

}  // namespace kp::host::emulator
