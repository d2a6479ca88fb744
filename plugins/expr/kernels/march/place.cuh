// Where a tile lies on the torus. Positions may be off the grid; coordinates are wrapped.
#pragma once

#include <kernelpipe/kernel.hpp>

#include "operators.hpp"

namespace expr::march {

template <int begin_, int end_>
struct Interval {
  static constexpr int begin = begin_, end = end_, size = end - begin;
  static bool holds(int position) { return position >= begin && position < end; }
};

/// The coordinates along one axis that the interior's code is wrong for, in order.
template <class... Intervals>
struct Edges {
  /// Where the stretch of the interior that starts at `position` ends: there, if there is none.
  static int interior_end(int position, int extent) {
    int end = position < 0 ? position : extent;
    ((end = Intervals::end > position ? min(end, Intervals::begin) : end), ...);
    return max(end, position);
  }
};

/// Rows and columns round a tile.
template <int above_, int below_, int left_, int right_>
struct Apron {
  static constexpr int above = above_, below = below_, left = left_, right = right_;
};

}  // namespace expr::march

// Defines the constants that are used from here on.
#include "constants.cuh"

namespace expr::march {

inline constexpr int tile_threads = rows * lanes;
inline constexpr int threads = tiles_a_block * tile_threads;
inline constexpr int width = lanes * cells;
inline constexpr int column_tiles = kp::ceil_div(grid_columns, owned_columns);
inline constexpr Index plane_cells = grid_rows * grid_columns;

/// Hides how a value was made, or the compiler would take apart the sums that it occurs in.
__forceinline__ int opaque(int value) {
#ifndef KP_EMULATOR
  asm("" : "+r"(value));
#endif
  return value;
}

template <int extent, bool on_grid>
__forceinline__ unsigned wrapped(int position) {
  constexpr unsigned beyond_any_halo = kp::round_up(1 << 16, extent);
  return on_grid ? position : (position + beyond_any_halo) % extent;
}

template <bool interior>
__forceinline__ unsigned plane_at(int position) {
  return wrapped<grid_planes, interior>(position);
}

struct Place {
  const int tile;
  const int first_plane = 0, end_plane = 0;  ///< of those that it stores
  const int lane = opaque(threadIdx.x % lanes);
  const int row = rows == 1 ? 0 : opaque(threadIdx.x / lanes);
  const int tile_in_block = tiles_a_block == 1 ? 0 : threadIdx.x / tile_threads;
  const int top = grid_rows == 1 ? 0 : tile / column_tiles * owned_rows - inset_rows;
  const int left = tile % column_tiles * owned_columns - inset_columns;

  /// True if no row or column of the tile, or of an apron, is an edge or off the grid.
  bool is_interior() const {
    return RowEdges::interior_end(top - WidestApron::above, grid_rows) >=
               top + rows + WidestApron::below &&
           ColumnEdges::interior_end(left - WidestApron::left, grid_columns) >=
               left + width + WidestApron::right;
  }

  bool needs(int plane, int before = 0, int after = 0) const {
    return plane >= first_plane - before && plane < end_plane + after;
  }

  template <bool interior>
  __forceinline__ unsigned grid_row() const {
    return wrapped<grid_rows, interior>(top + row);
  }

  /// Of the cell `i` past an aligned column of the tile. The compiler can then tell its low bits,
  /// and so which of a thread's cells can never be at an edge.
  template <bool interior>
  __forceinline__ unsigned grid_column(int column, int i = 0) const {
    const int group = left / alignment + column / alignment + i / alignment;
    return wrapped<grid_columns / alignment, interior>(group) * alignment + i % alignment;
  }

  /// For a row and a column of the tile.
  __forceinline__ bool is_on_grid(int plane, int tile_row, int column) const {
    return unsigned(plane) < grid_planes && unsigned(top + tile_row) < grid_rows &&
           unsigned(left + column) < grid_columns;
  }

  /// Likewise: where that cell lies in a plane of the grid.
  template <bool on_grid>
  __forceinline__ int in_plane(int tile_row, int column) const {
    return wrapped<grid_rows, on_grid>(top + tile_row) * grid_columns +
           wrapped<grid_columns, on_grid>(left + column);
  }

  /// False for the halo, which a neighbouring tile stores.
  bool owns(int column) const {
    return unsigned(row - inset_rows) < owned_rows && top + row < grid_rows &&
           unsigned(column - inset_columns) < owned_columns && left + column < grid_columns;
  }

  /// Of a cell that the tile owns.
  template <class T>
  T* address(T* tensor, int plane, int column) const {
    return tensor + (plane * plane_cells + in_plane<true>(row, column));
  }
};

}  // namespace expr::march
