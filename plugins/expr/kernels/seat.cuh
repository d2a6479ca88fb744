// How a block's threads share a domain that is seen as [outer, length, inner].
//
// They are arranged the same way, with the fastest along memory, and those that differ only along
// `length` form a team. Packets lie along `inner`, or along `length` if inner is 1.
#pragma once

#include "kernels/totals.cuh"

namespace expr {

/// As Position, but its three parts are known apart, so what a row shares is computed once.
template <class Body>
struct RowPosition {
  using Extents = typename Body::Extents;
  using Index = typename Body::Index;
  static constexpr int lanes = Body::lanes;
  static constexpr int last = Extents::rank - 1;

  Index outer, along, inner;
  Index start = (outer * Body::length + along) * Body::inner + inner;

  Index coordinate(int axis, int lane = 0) const {
    using Unsigned = kp::Compute<Index>;
    constexpr Unsigned row_stride = Body::length * Body::inner;
    const Unsigned stride = Extents::after(axis);
    const Unsigned span = Extents::after(axis - 1);
    const auto within = [&](Unsigned part, Unsigned unit, Unsigned whole) {
      return Index(span == whole ? part / (stride / unit) : part % (span / unit) / (stride / unit));
    };
    return (stride >= row_stride              ? within(outer, row_stride, Extents::after(-1))
            : stride >= Unsigned(Body::inner) ? within(along, Body::inner, row_stride)
                                              : within(inner, 1, Body::inner)) +
           (axis == last ? lane : 0);
  }
};

/// A thread's place in a tile. One past an edge takes the first place, and must write nothing.
template <class Body>
struct Seat {
  using Index = typename Body::Index;
  static constexpr int results = Body::inner > 1 ? Body::lanes : 1;  ///< of each thread
  static constexpr Index columns = Body::inner / results;
  static constexpr Index steps = Body::length * results / Body::lanes;
  static constexpr int team = Body::team;
  static constexpr int width = Body::tile_width;
  static constexpr int height = Body::threads / (team * width);
  static constexpr Index across = kp::ceil_div(columns, width);

  static int member() { return threadIdx.x / width % team; }

  Seat() = default;
  explicit Seat(Index tile) {
    constexpr bool is_exact = Body::outer % height == 0 && columns % width == 0 &&
                              height * team * width == Body::threads &&
                              Body::tiles % Body::stack == 0;
    outer = tile / across * height + threadIdx.x / (team * width);
    column = tile % across * width + threadIdx.x % width;
    valid = is_exact ||
            (outer < Body::outer && column < columns && threadIdx.x < height * team * width);
    if (!valid) outer = column = 0;
  }

  Index first_result() const { return (outer * columns + column) * results; }
  RowPosition<Body> at(Index step) const {
    return {outer, step * (Body::lanes / results), column * results};
  }

  bool valid;
  Index outer, column;
};

}  // namespace expr
