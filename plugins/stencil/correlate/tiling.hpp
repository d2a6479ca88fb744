// How blocks share a grid out in two-dimensional tiles. Plain data, like filter.hpp.
#pragma once

#include "correlate/filter.hpp"

namespace stencil::correlate {

inline constexpr int most_outer_axes = 5;

/// A tile lies along `x`, the fastest axis, and `y`. Each index of the outer axes is a plane.
struct View {
  Span x;
  int channels = 1;  ///< the few elements of each cell of `x`, such as colours
  Span y;
  int outer_count = 0;
  Span outer[most_outer_axes];
  kp::Boundary boundary = kp::Boundary::constant;

  KP_HOST_DEVICE constexpr Int64 line() const { return x.extent * channels; }
};

/// The same window, as a cell sees it and as a tile does.
struct Layout {
  Filter filter;
  View view;
};

/// A window too large for shared memory, or with more than two axes, is taken in parts.
struct Tiling {
  View view;
  int height = 1;  ///< of the results that a block makes
  int width = 1;   ///< in elements
  int part_y = 1;  ///< the taps of one part
  int part_x = 1;

  /// With the halo.
  KP_HOST_DEVICE constexpr int tile_height() const { return height + part_y - 1; }
  KP_HOST_DEVICE constexpr int tile_width() const { return width + (part_x - 1) * view.channels; }
  KP_HOST_DEVICE constexpr int tile_cells() const { return tile_height() * tile_width(); }

  /// A part's weights are held column by column, padded so that wide loads can fetch them.
  KP_HOST_DEVICE constexpr int weight_pitch() const {
    return part_y <= 2 ? part_y : (part_y + 3) / 4 * 4;
  }
  KP_HOST_DEVICE constexpr int weight_cells() const { return part_x * weight_pitch(); }

  /// Shared memory holds the weights and the tile, then an Int64 for each row and column.
  KP_HOST_DEVICE constexpr int number_cells() const {
    return (weight_cells() + tile_cells() + 1) / 2 * 2;
  }
  KP_HOST_DEVICE constexpr int table_cells() const { return tile_height() + tile_width(); }

  KP_HOST_DEVICE constexpr int parts_x() const { return (view.x.taps + part_x - 1) / part_x; }
  KP_HOST_DEVICE constexpr int parts_y() const { return (view.y.taps + part_y - 1) / part_y; }
  KP_HOST_DEVICE constexpr int parts() const {
    int count = parts_x() * parts_y();
    for (int k = 0; k < view.outer_count; ++k) count *= view.outer[k].taps;
    return count;
  }

  KP_HOST_DEVICE constexpr Int64 tiles_x() const { return kp::ceil_div(view.line(), width); }
  KP_HOST_DEVICE constexpr Int64 tiles_y() const { return kp::ceil_div(view.y.extent, height); }
  KP_HOST_DEVICE constexpr Int64 tiles() const {
    Int64 count = tiles_x() * tiles_y();
    for (int k = 0; k < view.outer_count; ++k) count *= view.outer[k].extent;
    return count;
  }
};

}  // namespace stencil::correlate
