// What cudaMalloc and its kin have given out. No address is used twice, and a gap surrounds each
// allocation, so a stray access harms nothing and tells where it went wrong.
#pragma once

#include <kernelpipe/emulator_abi.h>

#include <map>
#include <optional>
#include <span>

#include "device/emulator/fault.hpp"

namespace kp::host::emulator {

struct Allocation {
  std::span<const char> memory;
  int side = KP_MEMORY_DEVICE;
  const void* made_at = nullptr;
  const void* freed_at = nullptr;
  bool is_exposed = false;  ///< it is the program's own memory: a variable, or registered

  /// Such as "the allocation of main.cu:12".
  std::string name() const;
};

class Allocations {
public:
  /// Does what the runtime or host code asks, or says why that is wrong.
  std::optional<Fault> serve(kp_emulator_memory_args& request, const kp_launch_args* step);

  /// The one that holds the address, or in whose gap it lies. It may have been freed.
  const Allocation* near(const void* address) const;
  /// True if the address lies where allocations do, and so can be touched.
  bool is_backed(const void* address) const;

private:
  static constexpr std::size_t side_bytes = std::size_t{256} << 30U;  // of addresses only

  void* allocate(std::size_t bytes, int side, const void* code);
  std::optional<Fault> release(const kp_emulator_memory_args& request);
  std::optional<Fault> check(const kp_emulator_memory_args& request,
                             const kp_launch_args* step) const;

  char* base_ = nullptr;  // the device's side, and then the side that the host shares
  std::array<std::size_t, 2> used_{};
  std::size_t live_bytes_ = 0;
  std::map<const char*, Allocation> by_start_;
};

inline std::ptrdiff_t offset_in(std::span<const char> memory, const void* address) {
  return static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(address) -
                                     reinterpret_cast<std::uintptr_t>(memory.data()));
}

inline bool holds(std::span<const char> memory, const void* address, std::size_t bytes) {
  const auto offset = static_cast<std::size_t>(offset_in(memory, address));
  return offset < memory.size() && bytes <= memory.size() - offset;
}

std::span<const char> memory_of(const DLTensor& tensor);

/// Such as "element 3 of x (10 elements of 4 bytes)".
std::string describe_part(std::span<const char> memory, const std::string& name,
                          const void* address, std::size_t bytes);

}  // namespace kp::host::emulator
