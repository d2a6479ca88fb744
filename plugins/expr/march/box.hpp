// The three axes of a chain's grid. A grid of lower rank has extents of 1: a 2-D grid has one row
// in each plane, so that it too is marched along its slowest axis.
#pragma once

#include <array>

#include "../language/program.hpp"

namespace expr::march {

enum Axis : std::uint8_t { planes, rows, columns };
inline constexpr std::array all_axes{planes, rows, columns};

/// A position, an offset or extents.
using Cell = std::array<Int64, 3>;

constexpr Int64 volume(const Cell& extents) { return extents[0] * extents[1] * extents[2]; }

struct Interval {
  Int64 begin = 0;
  Int64 end = 0;

  Int64 size() const { return end - begin; }
  auto operator<=>(const Interval&) const = default;
};

struct Box {
  Cell first{};
  Cell extents{1, 1, 1};

  Interval along(Axis axis) const { return {first[axis], first[axis] + extents[axis]}; }
  auto operator<=>(const Box&) const = default;
};

/// How many cells beyond a box are involved, along each axis.
struct Halo {
  Cell before{};
  Cell after{};

  Int64 across(Axis axis) const { return before[axis] + after[axis]; }
  bool is_empty() const { return before == Cell{} && after == Cell{}; }
  /// Grows to cover what a box with the halo `reader` reads at `offset`.
  void cover(const Halo& reader, const Cell& offset = {}) {
    for (const Axis axis : all_axes) {
      before[axis] = std::max(before[axis], reader.before[axis] - offset[axis]);
      after[axis] = std::max(after[axis], reader.after[axis] + offset[axis]);
    }
  }
};

/// For each axis, the coordinates at which some test of a coordinate comes out unusually: the
/// grid's rim, a wall, a point source. Everywhere else is the interior.
using Edges = std::array<std::vector<Interval>, 3>;

}  // namespace expr::march
