// The tile and strip for which strips.cuh is compiled.
#pragma once

#include <limits>
#include <string>

#include "correlate/correlation.hpp"

namespace stencil::correlate {

struct Strips {
  static constexpr int threads = 256;

  Tiling tiling{};
  int strip = 1;
  /// The time in which a multiprocessor's schedulers issue one instruction for each thread of a
  /// block. Infinite if no tile fits.
  double slots = std::numeric_limits<double>::infinity();
};

/// A configuration is "strip=N" or "width=N".
Strips quickest_strips(const View& view, kp::DType dtype, const kp_device& device,
                       std::string_view config = "");

/// The text of strip_constants.hpp. `weight_type` is as C++ spells it.
std::string constants_for(const Strips& strips, kp::DType dtype, const std::string& weight_type);

std::string type_name(kp::DType dtype);

}  // namespace stencil::correlate
