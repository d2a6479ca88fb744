// How a tensor of weights lies on a grid. Plain data, for the host compiler, nvcc and NVRTC alike.
#pragma once

#include <kernelpipe/boundary.hpp>

namespace stencil::correlate {

using kp::Int64;

/// An axis of the grid, and the weights along it.
struct Span {
  Int64 extent = 1;
  Int64 stride = 1;
  int taps = 1;
  int weight_stride = 0;

  /// How far before its cell the first tap reads. An even window has its extra tap on this side.
  KP_HOST_DEVICE constexpr int reach() const { return taps / 2; }
  KP_HOST_DEVICE constexpr Int64 coordinate_of(Int64 cell) const {
    return taps == 1 ? 0 : cell / stride % extent;
  }
  KP_HOST_DEVICE constexpr bool is_on_rim(Int64 cell) const {
    return coordinate_of(cell) < reach() || coordinate_of(cell) + taps - reach() > extent;
  }
};

/// Weights of lower rank leave the first axes at one tap.
struct Filter {
  Span z, y, x;
  kp::Boundary boundary = kp::Boundary::constant;

  /// Whether the window round a cell does.
  KP_HOST_DEVICE constexpr bool leaves_the_grid(Int64 cell) const {
    return z.is_on_rim(cell) || y.is_on_rim(cell) || x.is_on_rim(cell);
  }
};

/// One cell of the result. A zero weight reads nothing, so a NaN under it does not spread.
template <class Sum, class T, class Weight>
KP_HOST_DEVICE Sum weighted_sum(const Filter& filter, const T* grid, const Weight* weights,
                                Sum cval, Int64 cell) {
  const auto& [z, y, x, boundary] = filter;
  const Int64 at_z = z.coordinate_of(cell);
  const Int64 at_y = y.coordinate_of(cell);
  const Int64 at_x = x.coordinate_of(cell);
  const Int64 origin = cell - at_z * z.stride - at_y * y.stride - at_x * x.stride;
  Sum sum = 0;
  for (int a = 0; a < z.taps; ++a) {
    const Int64 i = kp::resolve(boundary, at_z + a - z.reach(), z.extent);
    for (int b = 0; b < y.taps; ++b) {
      const Int64 j = kp::resolve(boundary, at_y + b - y.reach(), y.extent);
      for (int c = 0; c < x.taps; ++c) {
        const Int64 k = kp::resolve(boundary, at_x + c - x.reach(), x.extent);
        const auto weight =
            kp::cast<Sum>(weights[a * z.weight_stride + b * y.weight_stride + c * x.weight_stride]);
        if (weight == 0) continue;
        const bool inside = i != kp::outside && j != kp::outside && k != kp::outside;
        const Int64 read = origin + i * z.stride + j * y.stride + k * x.stride;
        sum += weight * (inside ? kp::cast<Sum>(grid[read]) : cval);
      }
    }
  }
  return sum;
}

}  // namespace stencil::correlate
