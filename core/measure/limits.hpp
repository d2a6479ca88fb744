// A device's roofline.
#pragma once

#include "device/device.hpp"

namespace kp::host {

/// Each a rate a second.
struct Limits {
  double copy_bytes = 0;  ///< read plus written
  double float32_flops = 0;
  double float64_flops = 0;
  double tensor_flops = 0;  ///< 16-bit: the measured float32 rate times the chip's ratio

  /// The rate of arithmetic that bounds an implementation.
  double flops_for(DType dtype, double tensor_core_cost) const;
  /// The least time that memory and arithmetic allow.
  double least_milliseconds(const Cost& cost, DType dtype, double tensor_core_cost) const;
};

Limits measure_limits(Device& device);

}  // namespace kp::host
