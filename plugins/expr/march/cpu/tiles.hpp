// A trip on the CPU: each thread marches a tile whose rings of planes stay in its own cache.
#pragma once

#include "../../cpu/instructions.hpp"
#include "../runner.hpp"
#include "../trip.hpp"

namespace expr::march::cpu {

/// Rows of the rings start at multiples of this many cells, and have as many spare on each side.
inline constexpr Int64 row_alignment = 16;

struct Tiling {
  Cell owned{};   ///< the cells that one tile stores
  Halo margin{};  ///< rows and columns round those, in every ring
  int threads = 1;

  Int64 width() const { return owned[columns] + margin.across(columns); }
  Int64 pitch() const { return width() + 2 * row_alignment; }
  Int64 plane_cells() const { return (owned[rows] + margin.across(rows)) * pitch(); }
  Cell counts(const Cell& extents) const {
    return {kp::ceil_div(extents[0], owned[0]), kp::ceil_div(extents[1], owned[1]),
            kp::ceil_div(extents[2], owned[2])};
  }
};

/// Of all the rings, for each cell of a plane.
Int64 ring_bytes_a_cell(const Trip& trip);

/// For all the threads.
std::size_t scratch_bytes(const Trip& trip, const Tiling& tiling);

TripLauncher prepare_tiles(Trip trip, const Tiling& tiling);

}  // namespace expr::march::cpu
