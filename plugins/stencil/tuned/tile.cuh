// Where a block's tile lies, and how its planes move between global and shared memory.
#pragma once

#include "tuned/primitives.cuh"

namespace stencil {

inline constexpr bool wraps = boundary == Boundary::wrap;

inline constexpr int far = 1 << 30;
constexpr int at_most(Int64 count, int limit) {
  return static_cast<int>(count < limit ? count : limit);
}

/// A tile along one axis.
struct Stretch {
  Int64 origin;            ///< of its first cell, in the grid
  int keep_from, keep_to;  ///< the cells that it answers for, counted from the origin
  int before, after;       ///< the grid's cells beyond each of its ends, or `far`
};

// Tiles stay inside the grid, so that the first and the last share an edge with it. Only when the
// axis wraps round do they hang over, and then they need no boundary at all.
template <int reach>
__forceinline__ Stretch stretch_of(const Cut& cut, unsigned index) {
  const Int64 start = Int64{index} * cut.pitch;
  if constexpr (wraps && reach > 0) {
    return {start - cut.halo, cut.halo, cut.halo + at_most(cut.extent - start, cut.pitch), far,
            far};
  } else {
    const bool is_last = index == cut.count - 1;
    const Int64 origin = is_last ? cut.extent - cut.span : start;
    return {origin, index == 0 ? 0 : static_cast<int>(start - origin) + cut.halo,
            is_last ? cut.span : cut.pitch + cut.halo, at_most(origin, far),
            at_most(cut.extent - cut.span - origin, far)};
  }
}

struct Tile {
  Stretch y, x;
  unsigned segment;
  Int64 first_cell;  ///< of its sheet
};

__forceinline__ Tile tile_of_block(const Pass& pass) {
  const unsigned row = blockIdx.x / pass.x.count;
  const unsigned plane = row / pass.y.count;
  return {stretch_of<shape.reach_y>(pass.y, row % pass.y.count),
          stretch_of<shape.reach_x>(pass.x, blockIdx.x % pass.x.count), plane % pass.z.count,
          pass.sheets.first_cell(plane / pass.z.count)};
}

extern __shared__ __align__(128) Number shared_planes[];

/// One of the planes in shared memory.
struct Plane {
  int index;
};

/// The same place in every plane.
class Slot {
public:
  Slot() = default;
  __forceinline__ Slot(int row, int within_row) {
    const Number* place = shared_planes + (shape.reach_y + row) * shape.row_pitch() + within_row;
    address_ = pinned(static_cast<unsigned>(__cvta_generic_to_shared(place)));
  }

  __forceinline__ Number* in(Plane plane) const {
    return static_cast<Number*>(__cvta_shared_to_generic(address_)) +
           plane.index * shape.plane_size();
  }

private:
  unsigned address_;
};

/// A column's place in a row of shared memory.
constexpr int place_of(unsigned column) {
  return column / shape.columns * shape.run() + column % shape.columns;
}

/// One thread's share of copying a plane. Neighbouring threads take neighbouring vectors, so global
/// accesses coalesce however the cells are later divided for the arithmetic. But see
/// TileShape::stores_own_cells.
template <class Cell, int vector, bool is_load, int apron = 0>
class Mover {
public:
  __forceinline__ Mover(const Pass& pass, const Tile& tile, Cell* grid)
      : row_stride_(pass.y.stride) {
    const int first_row =
        static_cast<int>(threadIdx.x % shape.movers() / shape.lanes) * own_rows - apron;
    const int first_column = threadIdx.x % shape.lanes * (moves_own_cells ? shape.columns : vector);
    const Int64 y = tile.y.origin + first_row;
    const Int64 x = tile.x.origin + first_column;
    slot_ = Slot(first_row, place_of(first_column));
    Cell* first = grid + tile.first_cell + (wraps_y ? 0 : y * row_stride_) + (wraps_x ? 0 : x);
    first_ = kp::bits_as<Cell*>(pinned(kp::bits_as<Int64>(first)));
    for_each_vector([&](int r, int i) {
      if (wraps_y) wrapped_rows_[r] = resolve(Boundary::wrap, y + r, pass.y.extent) * row_stride_;
      if (wraps_x) wrapped_columns_[i] = resolve(Boundary::wrap, x + i * step, pass.x.extent);
      const bool wanted = wants(pass.y, tile.y, first_row + r, apron) &
                          wants(pass.x, tile.x, first_column + i * step, 0);
      wanted_ |= unsigned{wanted} << (r * per_row + i);
    });
    wanted_ = pinned(wanted_);
  }

  /// `offset` is the plane's z, times its stride.
  __forceinline__ void load(Plane plane, Int64 offset) const {
    if constexpr (copies_async) {
      for_each_address(offset, [&](int r, int i, const Stored* from) {
        if (is_wanted(r, i))
          start_copy<vector * sizeof(Cell), reads_ahead>(place(plane, r, i), from);
      });
    } else {
      Word<Stored, vector> words[own_rows][per_row];
      for_each_address(offset, [&](int r, int i, const Stored* from) {
        if (is_wanted(r, i)) words[r][i] = __ldca(as_words<vector>(from));
      });
      for_each_vector([&](int r, int i) {
        Number cells[vector];
        unpack<vector, Stored>(cells, words[r][i]);
        if (is_wanted(r, i)) store_shared<vector>(place(plane, r, i), cells);
      });
    }
  }

  __forceinline__ void store(Int64 offset, Plane plane) const {
    Number held[own_rows][shape.columns];
    for_each_vector([&](int r, int i) {
      if (covers_exactly || is_wanted(r, i))
        load_vector<vector>(held[r] + i * vector, place(plane, r, i));
    });
    store(offset, held, true);
  }

  __forceinline__ void store(Int64 offset, const Number (*held)[shape.columns],
                             bool is_kept) const {
    for_each_address(offset, [&](int r, int i, Stored* to) {
      if (is_kept & is_wanted(r, i)) store_global<vector>(to, held[r] + i * vector);
    });
  }

private:
  // Marching kernels are short of registers, and are never given rows of 2^31 cells.
  using Column = Either<(shape.reach_z > 0), int, Int64>;
  static constexpr bool moves_own_cells = !is_load && shape.stores_own_cells;
  static constexpr int step = moves_own_cells ? vector : shape.lanes * vector;
  static constexpr int own_rows = shape.rows_moved(apron);
  static constexpr int per_row = shape.columns / vector;
  static constexpr bool covers_exactly = shape.movers() / shape.lanes * own_rows == shape.height();
  static constexpr bool wraps_y = is_load && wraps && shape.reach_y > 0;
  static constexpr bool wraps_x = is_load && wraps && shape.reach_x > 0;
  // A wide window's tile has short rows, and the tile alongside soon wants what follows them.
  static constexpr bool reads_ahead = shape.reach_y > 1;
  static_assert(own_rows * per_row <= 32, "one bit a vector");

  static __forceinline__ bool wants(const Cut& cut, const Stretch& stretch, int i, int beyond) {
    if (!is_load) return (i >= stretch.keep_from) & (i < stretch.keep_to);
    return (i >= -min(beyond, stretch.before)) & (i < cut.span + min(beyond, stretch.after));
  }

  template <class Body>
  static __forceinline__ void for_each_vector(Body body) {
#pragma unroll
    for (int r = 0; r < own_rows; ++r) {
#pragma unroll
      for (int i = 0; i < per_row; ++i) body(r, i);
    }
  }

  __forceinline__ bool is_wanted(int r, int i) const {
    return (wanted_ & 1U << (r * per_row + i)) != 0;
  }
  __forceinline__ Number* place(Plane plane, int r, int i) const {
    return slot_.in(plane) + r * shape.row_pitch() + place_of(i * step);
  }

  template <class Body>
  __forceinline__ void for_each_address(Int64 offset, Body body) const {
    Cell* start = opaque(first_ + offset);
    for_each_vector([&](int r, int i) {
      if (!wraps_y && r > 0 && i == 0) start = opaque(start + row_stride_);
      body(r, i,
           start + (wraps_y ? wrapped_rows_[r] : 0) + (wraps_x ? wrapped_columns_[i] : i * step));
    });
  }

  Cell* first_;
  Int64 row_stride_;
  Int64 wrapped_rows_[own_rows];
  Column wrapped_columns_[per_row];
  Slot slot_;
  unsigned wanted_ = 0;
};

using Loader = Mover<const Stored, shape.load_vector, true, shape.reach_y>;
using SourceLoader = Mover<const Stored, shape.load_vector, true>;
using Storer = Mover<Stored, shape.store_vector, false>;

/// A plane's last row, which stands for every row outside the grid.
inline constexpr int outside_row = shape.height() + shape.reach_y;

/// In the first `count` planes.
__forceinline__ void fill_outside_rows(int count) {
  if constexpr (shape.reach_y > 0 && boundary == Boundary::constant) {
    const Slot row(outside_row, 0);
#pragma unroll 1
    for (int i = threadIdx.x; i < shape.row_pitch(); i += shape.threads()) {
      for (int plane = 0; plane < count; ++plane) row.in({plane})[i] = cval();
    }
  }
}

}  // namespace stencil
