// Where a trip's planes wait on a GPU: rings in shared memory, and queues in registers.
#pragma once

#include <map>

#include "../trip.hpp"

namespace expr::march::gpu {

/// The threads of a tile: `rows` of `lanes`, each with `cells` adjacent cells.
struct Tile {
  Int64 rows = 1;
  Int64 lanes = 32;
  Int64 cells = 4;
  Int64 prefetch = 2;  ///< how many planes of each input are on their way

  Int64 threads() const { return rows * lanes; }
  /// Tiles of one warp go four to a block, which gives each of the four schedulers as many.
  Int64 to_a_block() const { return threads() == 32 ? 4 : 1; }
  Int64 width() const { return lanes * cells; }
};

/// The last few planes of a field, each with an apron round the tile. As in kernels/march/ring.cuh.
struct Ring {
  Int64 offset = 0;  ///< in bytes
  Int64 slots = 1;
  Halo apron{};
  Int64 origin = 0;  ///< the tile's first column, in a row before it is padded
  Int64 pitch = 0;
};

/// Cells of one row of one field that a thread reads in a step: its own, and some to each side.
struct SpanKey {
  FieldId field;
  Int64 age;
  Int64 row;  ///< from the thread's own

  auto operator<=>(const SpanKey&) const = default;
};
using Spans = std::map<SpanKey, Halo>;

/// `code` is one of a stage's two programs.
Spans spans_of(const Trip& trip, Program Stage::* code);

/// True unless the span comes from the thread's own registers and its neighbours'.
inline bool is_in_ring(const Trip& trip, const SpanKey& span) {
  return trip.fields[span.field].stage == nullptr || span.row != 0;
}

struct Layout {
  Layout(const Trip& trip, const Tile& threads);

  /// False if halo is all that the tile holds.
  bool has_room() const { return owned[rows] > 0 && owned[columns] > 0; }
  Int64 tiles(Axis axis) const { return kp::ceil_div(trip->chain->extents[axis], owned[axis]); }
  /// How many rows or columns of tiles come near no edge.
  Int64 interior_tiles(Axis axis) const;
  Int64 tile_count() const { return tiles(rows) * tiles(columns); }
  Int64 edge_tile_count() const {
    return tile_count() - interior_tiles(rows) * interior_tiles(columns);
  }

  const Trip* trip;
  Tile tile;
  Int64 alignment;  ///< every row of the grid and of a tile starts at a multiple of so many cells
  Cell inset{};     ///< of the cells that a tile stores
  Cell owned{};     ///< how many those are
  Halo apron{};     ///< covers every ring's
  std::map<FieldId, Ring> rings{};
  std::map<std::size_t, Ring> staging{};  ///< by store, for those that go through shared memory
  Int64 shared_bytes = 0;                 ///< of a block
};

}  // namespace expr::march::gpu
