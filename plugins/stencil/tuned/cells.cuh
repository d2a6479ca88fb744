// A thread's cells in registers, and how it learns their neighbours: along x by shuffles within the
// warp, along y through shared memory.
#pragma once

#include "tuned/tile.cuh"

namespace stencil {

inline constexpr int rows = shape.rows;
inline constexpr int columns = shape.columns;
inline constexpr int reach_y = shape.reach_y;
inline constexpr int reach_x = shape.reach_x;

inline constexpr bool folds = is_folding(boundary);

/// image_of() along x, where a pixel's colours keep their order.
constexpr int image_of_column(int i) {
  const int pixel = -((shape.colours - 1 - i) / shape.colours);
  return i + (image_of(pixel) - pixel) * shape.colours;
}

struct Cells {
  Number at[rows][columns];
};

/// Calls `body(r, c)` for each of a thread's cells.
template <class Body>
__forceinline__ void for_each_cell(Body body) {
#pragma unroll
  for (int r = 0; r < rows; ++r) {
#pragma unroll
    for (int c = 0; c < columns; ++c) body(r, c);
  }
}

/// The cells with all that their windows read in one plane.
struct Surround {
  Number held[rows + 2 * reach_y][columns + 2 * reach_x]{};

  /// With zeros all round.
  __forceinline__ explicit Surround(const Cells& cells) {
    for_each_cell([&](int r, int c) { at(r, c) = cells.at[r][c]; });
  }

  __forceinline__ Number& at(int r, int c) { return held[r + reach_y][c + reach_x]; }
  __forceinline__ Number at(int r, int c) const { return held[r + reach_y][c + reach_x]; }
};

/// A thread's place in its tile.
class Seat {
public:
  __forceinline__ Seat(const Pass& pass, const Tile& tile, unsigned thread) {
    const int lane = thread % shape.lanes;
    const int top = thread / shape.lanes * rows;
    above_ = pinned(tile.y.before + top);
    below_ = pinned(tile.y.after + pass.y.span - rows - top);
    left_ = pinned(lane * columns);
    right_ = pinned(pass.x.span - columns - left_);
    slot_ = Slot(top, lane * shape.run());
    // Along y the boundary costs nothing: it only decides which rows are read.
    const int first = -tile.y.before;
    const int last = pass.y.span - 1 + tile.y.after;
#pragma unroll
    for (int i = 0; i < 2 * reach_y; ++i) {
      const int row = (top < pass.y.span ? top : 0) + halo_row(i);
      const int image = row < first ? first + image_of(row - first) : last - image_of(last - row);
      const int read = row >= first && row <= last ? row : folds ? image : outside_row;
      halo_slots_[i] = Slot(read, lane * shape.run());
    }
  }

  /// The same seat in a tile that touches neither side of the grid. Its tests along x are constant.
  __forceinline__ Seat between_the_sides() const {
    Seat seat = *this;
    seat.left_ = seat.right_ = far;
    return seat;
  }

  __forceinline__ Cells read(Plane plane) const {
    Cells cells;
#pragma unroll
    for (int r = 0; r < rows; ++r) read_row(cells.at[r], slot_.in(plane) + r * shape.row_pitch());
    return cells;
  }

  __forceinline__ void write(Plane plane, const Cells& cells) const {
    write_rim(plane, cells, rows);
  }

  /// Writes the rows that other threads will gather.
  __forceinline__ void publish(Plane plane, const Cells& cells) const {
    write_rim(plane, cells, reach_y + (boundary == Boundary::mirror ? 1 : 0));
  }

  /// `plane` holds what the block has published. Every thread of the warp must call this.
  __forceinline__ Surround gather(const Cells& cells, Plane plane) const {
    Surround surround(cells);
#pragma unroll
    for (int i = 0; i < 2 * reach_y; ++i)
      read_row(&surround.at(halo_row(i), 0), halo_slots_[i].in(plane));
#pragma unroll
    for (int r = -corner_reach; r < rows + corner_reach; ++r) extend_row(&surround.at(r, 0));
    return surround;
  }

  /// Whether `boundary: fixed` keeps a cell. For most cells the constants alone say no.
  __forceinline__ bool keeps(int r, int c) const {
    const auto near = [](int own, int beyond, int reach) {
      return own < reach && beyond < reach - own;
    };
    return boundary == Boundary::fixed &&
           (near(r, above_, reach_y) | near(rows - 1 - r, below_, reach_y) |
            near(c, left_, reach_x) | near(columns - 1 - c, right_, reach_x));
  }

private:
  static constexpr int halo_row(int i) { return i < reach_y ? i - reach_y : rows + i - reach_y; }

  static __forceinline__ void read_row(Number* row, const Number* from) {
#pragma unroll
    for (int c = 0; c < columns; c += shape.packet())
      load_vector<shape.packet()>(row + c, from + c);
  }

  __forceinline__ void write_rim(Plane plane, const Cells& cells, int thickness) const {
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (r >= thickness && r < rows - thickness) continue;
#pragma unroll
      for (int c = 0; c < columns; c += shape.packet()) {
        store_shared<shape.packet()>(slot_.in(plane) + r * shape.row_pitch() + c, &cells.at[r][c]);
      }
    }
  }

  // Fills in the `reach_x` cells on either side of row[0] to row[columns - 1].
  __forceinline__ void extend_row(Number* row) const {
    constexpr int last = columns - 1;
#pragma unroll
    for (int out = 1; out <= reach_x; ++out) {
      const int lanes_away = (out + last) / columns;
      row[-out] = __shfl_up_sync(~0U, row[lanes_away * columns - out], lanes_away, shape.lanes);
      row[last + out] =
          __shfl_down_sync(~0U, row[last + out - lanes_away * columns], lanes_away, shape.lanes);
    }
    if constexpr (folds || boundary == Boundary::constant) {
      // Each distance from the edge is a case of its own, because registers cannot be indexed.
#pragma unroll
      for (int gap = 0; gap < reach_x; gap += columns) {
#pragma unroll
        for (int out = 1; out <= reach_x; ++out) {
          if (out <= gap) continue;
          const int image = folds ? image_of_column(gap - out) - gap : 0;
          row[-out] = select_if_equal(left_, gap, folds ? row[image] : cval(), row[-out]);
          row[last + out] =
              select_if_equal(right_, gap, folds ? row[last - image] : cval(), row[last + out]);
        }
      }
    }
  }

  int above_, below_;  ///< rows between the thread's own and each edge of the grid
  int left_, right_;   ///< columns, to each edge of the tile
  Slot slot_;
  Slot halo_slots_[reach_y > 0 ? 2 * reach_y : 1];
};

/// Which of the two sets of weights a level takes.
struct Weights {
  int first = 0;
  unsigned zero = 0;

  /// The compiler cannot tell that `zero` is the same for every plane. Otherwise it would load all
  /// the weights before the loop, and have too few uniform registers to keep them in.
  static constexpr Weights of_level(int level, int plane) {
    constexpr bool fit = tap_count * (shape.period > 1 ? 2 : 1) <= 27;
    return {level % shape.period == 0 ? 0 : tap_count,
            fit ? 0 : static_cast<unsigned>(plane + far) >> 31U};
  }

  // An immediate operand has only 32 bits, and a longer one would take two more instructions.
  __forceinline__ Number operator[](int tap) const {
    const Number weight = taps[first + tap].weight;
    return sizeof(Number) == 8 && weight != 1 ? (tap_weights + zero)[first + tap] : weight;
  }

  __forceinline__ Number times(int tap, Number cell) const {
    return taps[first + tap].weight == 1 ? cell : multiply_add((*this)[tap], cell, Number{});
  }
};

/// Adds the taps of one slice of the window; or with `starts`, replaces the sums by them.
template <int slice, bool starts = false>
__forceinline__ void add_taps(Cells& sums, const Surround& surround, Weights weights = {}) {
  constexpr int first = slices[slice].first_tap;
  constexpr int end = slices[slice].end_tap;
#pragma unroll
  for (int t = first; t < end; ++t) {
    const Tap<Number> tap = taps[t];
    for_each_cell([&](int r, int c) {
      const Number cell = surround.at(r + tap.offset[1], c + tap.offset[2]);
      sums.at[r][c] = starts && t == first ? weights.times(t, cell)
                                           : multiply_add(weights[t], cell, sums.at[r][c]);
    });
  }
}

}  // namespace stencil
