// How a window lies on a grid. Plain data, for the host compiler, nvcc and NVRTC alike.
#pragma once

#include <kernelpipe/boundary.hpp>

namespace stencil {

using kp::Boundary;
using kp::Int64;
using kp::outside;
using kp::resolve;

KP_HOST_DEVICE constexpr Int64 modulo(Int64 i, Int64 period) {
  const Int64 rest = i % period;
  return rest < 0 ? rest + period : rest;
}

struct Axis {
  Int64 extent = 1;
  Int64 stride = 1;
  int radius = 0;

  /// 0 on an axis with no radius, where position makes no difference.
  KP_HOST_DEVICE constexpr Int64 coordinate_of(Int64 cell) const {
    return radius == 0 ? 0 : cell / stride % extent;
  }
  /// Whether the window centred at `i` leaves the grid.
  KP_HOST_DEVICE constexpr bool on_rim(Int64 i) const { return i < radius || i >= extent - radius; }
};

/// The axes that the window does not span. Each of their indices picks an independent sheet.
struct Sheets {
  Axis axes[4];  ///< before, between and after the window's three

  KP_HOST_DEVICE constexpr Int64 count() const {
    return axes[0].extent * axes[1].extent * axes[2].extent * axes[3].extent;
  }
  KP_HOST_DEVICE constexpr Int64 first_cell(Int64 sheet) const {
    Int64 cell = 0;
    for (int k = 3; k >= 0 && sheet != 0; --k) {
      cell += sheet % axes[k].extent * axes[k].stride;
      sheet /= axes[k].extent;
    }
    return cell;
  }
};

/// Every window has the three axes z, y and x, slowest first. One of lower rank leaves the first
/// ones at extent 1.
struct Grid {
  Axis axes[3];
  Sheets sheets;
  Int64 cells = 0;
  Boundary boundary = Boundary::constant;
};

/// A weight that is not zero, and where it reads.
template <class Number>
struct Tap {
  int offset[3];
  Number weight;
};

template <class Number>
struct PlacedTap : Tap<Number> {
  Int64 distance;  ///< in memory, where no boundary is in the way
};

/// Whether the window round the cell at `at` leaves the grid.
KP_HOST_DEVICE constexpr bool is_on_rim(const Grid& grid, const Int64 (&at)[3]) {
  return grid.axes[0].on_rim(at[0]) || grid.axes[1].on_rim(at[1]) || grid.axes[2].on_rim(at[2]);
}

/// The weighted sum round one cell, whose coordinates are `at`, with the boundary applied.
template <class Sum, class T, class Number>
KP_HOST_DEVICE Sum window_sum(const Grid& grid, const PlacedTap<Number>* taps, int tap_count,
                              Number cval, const T* cell, const Int64 (&at)[3]) {
  Sum sum = 0;
  if (!is_on_rim(grid, at)) {
    for (int t = 0; t < tap_count; ++t)
      sum += taps[t].weight * kp::cast<Sum>(cell[taps[t].distance]);
    return sum;
  }
  for (int t = 0; t < tap_count; ++t) {
    Int64 distance = 0;
    bool inside = true;
    for (int k = 0; k < 3; ++k) {
      const Int64 i = resolve(grid.boundary, at[k] + taps[t].offset[k], grid.axes[k].extent);
      inside = inside && i != outside;
      distance += (i - at[k]) * grid.axes[k].stride;
    }
    sum += taps[t].weight * (inside ? kp::cast<Sum>(cell[distance]) : cval);
  }
  return sum;
}

/// Whether the boundary leaves the cell at `at` as it is.
KP_HOST_DEVICE constexpr bool is_kept(const Grid& grid, const Int64 (&at)[3]) {
  return grid.boundary == Boundary::fixed && is_on_rim(grid, at);
}

}  // namespace stencil
