// A step as a tiled kernel sees it: rows that are dense along x, and two more axes.
#pragma once

#include <optional>

#include "tuned/shape.hpp"
#include "window.hpp"

namespace stencil {

struct View {
  Axis z, y, x;  ///< the radius of x counts cells, colours included
  int colours = 1;
  Sheets sheets;
  std::vector<Tap<double>> taps;  ///< slice by slice
  std::vector<Slice<double>> slices;
  int corner_reach = 0;  ///< how many rows up or down a tap also steps sideways

  /// Multiply-adds for one cell.
  Int64 operations() const;
  /// Whether the window is a centre and its four neighbours along z and x, which weigh the same.
  bool is_even_cross() const;
  /// A sum's first term costs a multiplication, unless its weight w is 1. So of every `period`
  /// iterations, all but the first divide their weights by w, and the first makes up for that by
  /// w^(period - 1). In between the cells are smaller than they should be, so none can overflow.
  /// Gives the longest period that suits the window: 1, 2 or 4.
  int scaling_period(const Window& window) const;
  /// Whether the last slice reads nothing but the cell straight ahead.
  bool ends_in_a_point() const;
};

/// With `marching`, the window's slowest axis becomes z; without, the window must lie in y and x.
/// A tensor with axes after the window's has two views: those axes alone as x, or as colours.
std::vector<View> views_of(const Window& window, bool marching);

}  // namespace stencil
