// Tensors as pixels, for PNG and GIF: H x W is a heat map, and H x W x 3 or 4 is colour.
#pragma once

#include "io/tensor_file.hpp"

namespace kp::host {

/// Rejects a tensor that is no picture, or options that do not suit it.
void check_picture(const NamedTensor& named);

/// From 0 for 0 or NaN, to 255 for 1.
std::uint8_t to_byte(double value);

class HeatMap {
public:
  /// Spans the given range, or else the tensor's finite values.
  explicit HeatMap(const NamedTensor& named);

  /// The lower end is not below the upper for a tensor that is flat.
  std::pair<double, double> range() const { return {low_, high_}; }
  bool is_gray() const { return gray_; }
  bool has_nan() const { return has_nan_; }

  std::uint8_t level(double value) const;
  /// 0xRRGGBB.
  std::uint32_t colour(std::uint8_t level) const;

private:
  bool gray_;
  bool has_nan_ = false;
  double low_;
  double high_;
};

}  // namespace kp::host
