// A device as plain data, which is all that planning needs.
#pragma once

#include <kernelpipe/declare.hpp>

#include "base/host_tensor.hpp"

namespace kp::host {

/// Marks a GPU that is only described.
inline constexpr int nominal_ordinal = -1;

struct DeviceInfo {
  DeviceKind kind = DeviceKind::cpu;
  int ordinal = 0;
  std::string name{};
  int driver_version = 0;
  int compute_capability = 0;
  int multiprocessors = 1;
  int registers_per_multiprocessor = 0;
  int shared_bytes_per_block = 0;
  int shared_bytes_per_multiprocessor = 0;
  std::size_t l2_bytes = 0;
  std::size_t memory_bytes = 0;
  std::size_t free_bytes = 0;

  /// Points into this object.
  kp_device raw() const;
};

DeviceInfo describe_cpu();
DeviceInfo describe_emulator();
/// An H100's figures, for planning and compiling where there is no GPU.
DeviceInfo describe_nominal_gpu(int compute_capability = 90);

/// As `--device` spells it.
std::string to_string(DeviceKind kind);

}  // namespace kp::host
