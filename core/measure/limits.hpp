// A device's roofline.
#pragma once

#include "device/device.hpp"
#include "registry/task.hpp"

namespace kp::host {

inline constexpr const char* emulator_times_caveat =
    "times on the emulator are meaningless: they say nothing about a GPU's";

/// Each a rate a second.
struct Limits {
  double copy_bytes = 0;  ///< read plus written
  double float32_flops = 0;
  double float64_flops = 0;
  double tensor_flops = 0;  ///< 16-bit: the measured float32 rate times the chip's ratio
  double float64_tensor_flops = 0;
  DeviceKind device = DeviceKind::cpu;

  /// The least time that memory and arithmetic allow, over the time taken. None on the emulator,
  /// and for an implementation of another device.
  std::optional<double> share(const Task& task, const Offer& offer, double milliseconds) const;
  /// True for a share that caches and the noise in these limits cannot explain.
  bool is_beaten_by(std::optional<double> share_of_limit) const;
};

inline constexpr const char* roofline_warning =
    "beats the roofline: it may skip work, or its operation overstates the cost";

Limits measure_limits(Device& device);

}  // namespace kp::host
