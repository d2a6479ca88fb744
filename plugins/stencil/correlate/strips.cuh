// Register tiling on top of the shared tile. A thread sums a strip of cells
// down one column and holds a column of weights, so each value that it takes from shared memory
// feeds up to `strip` multiply-adds. Lanes lie side by side, and so never meet in a bank.
#pragma once

#include "correlate/tile.cuh"
#include "strip_constants.hpp"  // generated: the types, `threads`, `strip`, and make_tiling()

namespace stencil::correlate {

inline constexpr int part_y = make_tiling().part_y;
inline constexpr int part_x = make_tiling().part_x;
inline constexpr int loads = (make_tiling().tile_cells() + threads - 1) / threads;
inline constexpr int most_loads_in_flight = 72 / sizeof(Number);
inline constexpr int load_rounds = (loads + most_loads_in_flight - 1) / most_loads_in_flight;
inline constexpr int resident_blocks = (strip + part_y) * sizeof(Number) <= 192 ? 4 : 2;
inline constexpr int unrolled_columns = strip * part_y * part_x <= 512 ? part_x : 1;

/// A tile of one row has no column to go down, so there a strip's cells lie a block apart.
inline constexpr bool is_one_row = make_tiling().height == 1;
static_assert(!is_one_row || strip == 1 || part_y == 1, "cells that lie apart share no values");

// The grid's size is the one thing not compiled in, so that a kernel serves many.
__device__ __forceinline__ Tiling with_sizes(Tiling tiling, const View& sizes) {
  const auto take = [](Span& span, const Span& size) {
    span.extent = size.extent;
    span.stride = size.stride;
  };
  take(tiling.view.x, sizes.x);
  take(tiling.view.y, sizes.y);
#pragma unroll
  for (int k = 0; k < most_outer_axes; ++k) take(tiling.view.outer[k], sizes.outer[k]);
  return tiling;
}

__device__ __forceinline__ void add_column(Number (&sums)[strip], const Number* column, int step,
                                           const Number* held_weights) {
  Number weights[part_y];
#pragma unroll
  for (int tap = 0; tap < part_y; ++tap) weights[tap] = held_weights[tap];
#pragma unroll
  for (int row = 0; row < strip + part_y - 1; ++row) {
    const Number value = column[row * step];
#pragma unroll
    for (int j = 0; j < strip; ++j) {
      if (row - j >= 0 && row - j < part_y) sums[j] += weights[row - j] * value;
    }
  }
}

/// Calls `write(cell, sum)` for each of the thread's cells.
template <class Write>
__device__ __forceinline__ void sum_strip(const Filter& filter, const View& sizes,
                                          const Stored* __restrict__ grid,
                                          const Weight* __restrict__ weights, Number cval,
                                          Write write) {
  const Tiling tiling = with_sizes(make_tiling(), sizes);
  const View& view = tiling.view;
  Number* held_weights = kp::dynamic_shared<Number>();
  Number* tile = held_weights + tiling.weight_cells();
  const Place place = place_of_block(tiling);
  const int x = threadIdx.x % tiling.width;
  const int y = threadIdx.x / tiling.width * strip;
  const int step = is_one_row && strip > 1 ? threads : tiling.tile_width();

  Number sums[strip]{};
  bool has_zero = false;
#pragma unroll 1
  for (int index = 0; index < tiling.parts(); ++index) {
    const Part part = part_of(tiling, place, index);
    if (index > 0) __syncthreads();
    const bool met_zero = load_weights(tiling, part, weights, held_weights, threads);
    load_tile<(loads + load_rounds - 1) / load_rounds, load_rounds>(tiling, place, part, grid, cval,
                                                                    tile, threads);
    has_zero |= __syncthreads_or(met_zero);
#pragma unroll unrolled_columns
    for (int tap = 0; tap < part_x; ++tap) {
      add_column(sums, tile + y * tiling.tile_width() + x + tap * view.channels, step,
                 held_weights + tap * tiling.weight_pitch());
    }
  }

  const Int64 first = place.plane_offset + (place.y + y) * view.y.stride + place.x + x;
  const Int64 stride = is_one_row ? threads : view.y.stride;
  const Int64 columns_left = view.line() - place.x - x;
  const Int64 left = is_one_row ? kp::ceil_div(columns_left, threads) : view.y.extent - place.y - y;
  const int count = columns_left <= 0 || left <= 0 ? 0
                    : left < strip                 ? static_cast<int>(left)
                                                   : strip;
  Int64 cell = first;
#pragma unroll
  for (int j = 0; j < strip; ++j, cell += stride) {
    if (j < count) write(cell, sums[j]);
  }

  // Zero times NaN or infinity is NaN, where a zero weight must read nothing. That is rare, so it
  // is mended afterwards and costs the loops above no test.
  if (!has_zero) return;
  unsigned spoiled = 0;
#pragma unroll
  for (int j = 0; j < strip; ++j) spoiled |= (sums[j] != sums[j] ? 1U : 0U) << j;
#pragma unroll 1
  for (int j = 0; j < count && spoiled >> j != 0; ++j) {
    if ((spoiled >> j & 1U) == 0) continue;
    const Int64 at = first + j * stride;
    write(at, weighted_sum(filter, grid, weights, cval, at));
  }
}

}  // namespace stencil::correlate
