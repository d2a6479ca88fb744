// A box of cells advanced many iterations on the CPU, apart from the rest of the grid.
//
// After d iterations a cell depends only on cells within d radii. So a copy of the box with that
// much halo can be treated as a small grid of its own: what its false edges spoil never reaches the
// box, and where it meets a true edge the boundary is applied as usual.
#pragma once

#include <array>
#include <memory>

#include "window.hpp"

namespace stencil {

/// Positions from `first` up to `end` along one axis.
struct Range {
  Int64 first = 0;
  Int64 end = 1;

  Int64 size() const { return end - first; }
};

struct Box {
  std::array<Range, 3> ranges{};
  Int64 first_cell = 0;  ///< of its first sheet
  Int64 sheets = 1;      ///< neighbours in memory, such as a pixel's colours
};

/// The cells that `range` depends on after `depth` iterations. With `wrap` they may lie outside.
Range with_halo(const Grid& grid, int axis, Range range, Int64 depth);

/// `Number` is what the copy is held and computed in.
template <class Number>
class Patch {
public:
  /// Reserves room for boxes up to the size of `largest`, at depths up to `depth`.
  Patch(const Window& window, const Box& largest, Int64 depth);

  /// `grid` and `source` hold the window's dtype.
  void load(const Box& box, Int64 depth, const void* grid, const void* source);
  void advance(bool in_parallel);
  void store(void* grid) const;

  /// A cell of the box's first sheet.
  Number at(Int64 z, Int64 y, Int64 x) const { return now_[index_of(z, y, x)]; }

private:
  Int64 index_of(Int64 z, Int64 y, Int64 x) const {
    return origin_ + z * strides_[0] + y * strides_[1] + x * strides_[2];
  }
  Int64 cell_of(Int64 z, Int64 y, Int64 x) const;
  void copy_in(const void* grid, Number* to) const;
  void fill_ghosts(int axis, Range updated);
  void update(const std::array<Range, 3>& ranges, bool in_parallel);

  const Window* window_;
  std::vector<Number> weights_;   ///< the source counts as one more tap
  std::vector<Int64> distances_;  ///< of each tap, in the copy
  std::unique_ptr<Number[]> memory_;
  Number *now_, *next_, *source_;

  Box box_;
  Int64 depth_ = 0;
  std::array<Range, 3> held_{};  ///< the box and its halo; a radius of ghost cells surrounds them
  std::array<Int64, 3> strides_{};
  Int64 origin_ = 0;
  Int64 size_ = 0;
};

}  // namespace stencil
