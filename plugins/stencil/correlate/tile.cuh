// Bringing a block's tile, its halo and the weights into shared memory, one part at a time.
#pragma once

#include <kernelpipe/kernel.hpp>

#include "correlate/tiling.hpp"

namespace stencil::correlate {

/// Where a block's results go.
struct Place {
  Int64 x = 0;  ///< in elements
  Int64 y = 0;
  unsigned plane = 0;
  Int64 plane_offset = 0;
};

/// What one part of the window reads.
struct Part {
  int tap_x = 0;
  int tap_y = 0;
  int weight_offset = 0;
  Int64 plane_offset = 0;
  bool plane_is_inside = true;
};

__device__ __forceinline__ Place place_of_block(const Tiling& tiling) {
  const auto tiles_x = static_cast<unsigned>(tiling.tiles_x());
  const auto tiles_y = static_cast<unsigned>(tiling.tiles_y());
  Place place{Int64{blockIdx.x % tiles_x} * tiling.width,
              Int64{blockIdx.x / tiles_x % tiles_y} * tiling.height,
              blockIdx.x / tiles_x / tiles_y};
  unsigned rest = place.plane;
  for (int k = 0; k < tiling.view.outer_count; ++k) {
    const Span& axis = tiling.view.outer[k];
    place.plane_offset += rest % static_cast<unsigned>(axis.extent) * axis.stride;
    rest /= static_cast<unsigned>(axis.extent);
  }
  return place;
}

__device__ __forceinline__ Part part_of(const Tiling& tiling, const Place& place, int index) {
  const View& view = tiling.view;
  Part part{index % tiling.parts_x() * tiling.part_x,
            index / tiling.parts_x() % tiling.parts_y() * tiling.part_y};
  int taps = index / tiling.parts_x() / tiling.parts_y();
  unsigned plane = place.plane;
  for (int k = 0; k < view.outer_count; ++k) {
    const Span& axis = view.outer[k];
    const Int64 own = plane % static_cast<unsigned>(axis.extent);
    const int tap = taps % axis.taps;
    const Int64 read = kp::resolve(view.boundary, own + tap - axis.reach(), axis.extent);
    part.plane_is_inside = part.plane_is_inside && read != kp::outside;
    part.plane_offset += read * axis.stride;
    part.weight_offset += tap * axis.weight_stride;
    plane /= static_cast<unsigned>(axis.extent);
    taps /= axis.taps;
  }
  return part;
}

/// Taps beyond the window's end get zero. Returns whether this thread met any zero.
template <class Number, class Weight>
__device__ __forceinline__ bool load_weights(const Tiling& tiling, const Part& part,
                                             const Weight* weights, Number* held, int threads) {
  const View& view = tiling.view;
  bool has_zero = false;
#pragma unroll 1
  for (int i = threadIdx.x % threads; i < tiling.part_y * tiling.part_x; i += threads) {
    const int row = i / tiling.part_x;
    const int column = i % tiling.part_x;
    const int y = part.tap_y + row;
    const int x = part.tap_x + column;
    Number weight = 0;
    if (y < view.y.taps && x < view.x.taps) {
      weight = kp::cast<Number>(
          weights[part.weight_offset + y * view.y.weight_stride + x * view.x.weight_stride]);
    }
    held[column * tiling.weight_pitch() + row] = weight;
    has_zero = has_zero || weight == 0;
  }
  return has_zero;
}

struct TileCell {
  unsigned row;
  unsigned column;
};

/// The halo's extra columns are counted last, so that a warp's share of the rest is one piece of
/// one row, and its addresses cost no division. `base` is a multiple of the block's size, and
/// that and the width are powers of two.
__device__ __forceinline__ TileCell tile_cell(const Tiling& tiling, unsigned base,
                                              unsigned thread) {
  const unsigned i = base + thread;
  const unsigned width = tiling.width;
  const unsigned extra = tiling.tile_width() - width;
  const unsigned first_extra = tiling.tile_height() * width;
  if (extra == 0 || i < first_extra) {
    return {base / width + thread / width, base % width + thread % width};
  }
  return {(i - first_extra) / extra, width + (i - first_extra) % extra};
}

/// Sets each cell of the tile to `read(cell)`, with `batch` loads of a thread in flight.
template <int batch, int unrolled, class Number, class Read>
__device__ __forceinline__ void fill_tile(const Tiling& tiling, Number* tile, int threads,
                                          Read read) {
  const unsigned cells = tiling.tile_cells();
  const unsigned thread = threadIdx.x % threads;
#pragma unroll unrolled
  for (unsigned first = 0; first < cells; first += batch * threads) {
    const unsigned own = first + thread;
    Number loaded[batch];
#pragma unroll
    for (int j = 0; j < batch; ++j) {
      loaded[j] =
          own + j * threads < cells ? read(tile_cell(tiling, first + j * threads, thread)) : 0;
    }
#pragma unroll
    for (int j = 0; j < batch; ++j) {
      const auto [row, column] = tile_cell(tiling, first + j * threads, thread);
      if (own + j * threads < cells) tile[row * tiling.tile_width() + column] = loaded[j];
    }
  }
}

template <int batch, int unrolled, class Number, class T>
__device__ __forceinline__ void load_tile(const Tiling& tiling, const Place& place,
                                          const Part& part, const T* grid, Number cval,
                                          Number* tile, int threads) {
  const View& view = tiling.view;
  const Int64 top = place.y + part.tap_y - view.y.reach();
  const int shift = part.tap_x - view.x.reach();
  const Int64 left = place.x + Int64{shift} * view.channels;
  // Most tiles lie inside the grid, and need neither a test a cell nor 64-bit offsets.
  if (view.y.stride < (Int64{1} << 31) / tiling.tile_height() && part.plane_is_inside && top >= 0 &&
      top + tiling.tile_height() <= view.y.extent && left >= 0 &&
      left + tiling.tile_width() <= view.line()) {
    const T* corner = grid + part.plane_offset + top * view.y.stride + left;
    fill_tile<batch, unrolled>(tiling, tile, threads, [&](TileCell at) {
      return kp::cast<Number>(corner[at.row * static_cast<unsigned>(view.y.stride) + at.column]);
    });
    return;
  }

  // The boundary is worked out once a row and once a column, into two tables of offsets.
  constexpr Int64 nowhere = -(Int64{1} << 61);
  auto* rows = reinterpret_cast<Int64*>(tile - tiling.weight_cells() + tiling.number_cells());
  Int64* columns = rows + tiling.tile_height();
#pragma unroll 1
  for (int i = threadIdx.x; i < tiling.table_cells(); i += threads) {
    const bool is_row = i < tiling.tile_height();
    const Int64 element = place.x + i - tiling.tile_height();
    const Int64 read =
        kp::resolve(view.boundary, is_row ? top + i : element / view.channels + shift,
                    is_row ? view.y.extent : view.x.extent);
    const Int64 offset = is_row ? part.plane_offset + read * view.y.stride
                                : read * view.channels + element % view.channels;
    rows[i] = read == kp::outside || !part.plane_is_inside ? nowhere : offset;
  }
  __syncthreads();
  fill_tile<batch, unrolled>(tiling, tile, threads, [&](TileCell at) {
    const Int64 cell = rows[at.row] + columns[at.column];
    return cell >= 0 ? kp::cast<Number>(grid[cell]) : cval;
  });
}

}  // namespace stencil::correlate
