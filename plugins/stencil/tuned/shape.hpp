// What the tiled kernels and their launcher agree on.
//
// A block works on a tile of the grid's two fastest axes, y and x. What lies beyond the tile is
// missing, which spoils a radius of cells an iteration, so tiles overlap by a halo and keep only
// their middles. Along y a tile also loads an apron of rows, which saves its first iteration.
#pragma once

#include "grid.hpp"

namespace stencil {

inline constexpr int packet_bytes = 16;  // the widest load or store

/// Whether positions outside the grid are images of cells inside it, near the same edge.
constexpr bool is_folding(Boundary boundary) {
  return boundary == Boundary::nearest || boundary == Boundary::reflect ||
         boundary == Boundary::mirror;
}

/// How a marching block's planes get from the grid to its stages, and back. Each has its own file.
enum class Flow {
  handover,  ///< march.cuh
  ring,      ///< march_ring.cuh
  lone,      ///< march_lone.cuh
};

/// Known when the kernel is compiled.
struct TileShape {
  int number_bytes = 4;  ///< of the type that sums are computed in
  int columns = 4;       ///< a thread holds `rows` x `columns` cells in registers
  int rows = 1;
  int lanes = 32;       ///< threads across the tile, all in one warp
  int groups = 1;       ///< threads down the tile
  int levels = 1;       ///< iterations that a thread has under way at once
  int stages = 1;       ///< teams of threads, each taking up where the one before left off
  int burst = 1;        ///< planes that a stage takes in one go
  int unrolling = 1;    ///< of a burst
  int steps_ahead = 2;  ///< trays on their way from global memory
  int period = 1;       ///< levels that share one scaling; see View::scaling_period
  int load_vector = 1;  ///< cells in one access to global memory
  int store_vector = 1;
  int blocks = 1;  ///< to fit on a multiprocessor, which caps the registers

  /// How far the window reads. Along x that counts the colours between neighbouring pixels.
  int reach_z = 0, reach_y = 0, reach_x = 0;
  int colours = 1;
  bool has_source = false;
  bool has_plain_path = true;  ///< a second copy of the marching code, without the tests for z

  bool has_inner_path = false;  ///< a third, without those for x either
  bool is_paired = false;       ///< see paired_level.cuh
  /// For a wide window: one iteration a pass, which reads the images beyond the ends of z as it
  /// reads any plane.
  bool loads_images = false;
  bool looks_ahead = false;  ///< see Stage::advance_together
  bool uses_tma = false;
  bool stores_own_cells = false;  ///< straight from registers, and not by way of a plane
  Flow flow = Flow::handover;

  constexpr int width() const { return lanes * columns; }
  constexpr int height() const { return groups * rows; }
  constexpr int team() const { return lanes * groups; }
  constexpr int threads() const { return team() * stages; }
  constexpr int packet() const { return packet_bytes / number_bytes; }

  // In shared memory a thread's columns fill an odd number of packets, so that neighbouring threads
  // use different banks. Planes that serve halo rows have the apron, and a last row for `cval`.
  constexpr int run() const { return (columns / packet() | 1) * packet(); }
  constexpr int row_pitch() const { return lanes * run(); }
  constexpr int plane_size() const {
    return (height() + (reach_y > 0 ? 2 * reach_y + 1 : 0)) * row_pitch();
  }

  // Copies to and from global memory. Stages share out a plane's rows, or else a burst's planes.
  constexpr int movers() const { return reach_y > 0 ? threads() : team(); }
  constexpr int rows_moved(int apron) const {
    return kp::ceil_div(height() + 2 * apron, movers() / lanes);
  }

  /// What a segment marches through beyond its own planes: the halos, and the line of stages.
  constexpr int idle_planes(int depth) const { return 2 * depth * reach_z + stages * burst; }

  // The marching kernel's planes.

  /// Planes arrive a tray at a time. In a ring each stage holds a tray, and one more is leaving.
  constexpr int tray_planes() const { return flow == Flow::lone ? 1 : burst; }
  constexpr int trays() const { return steps_ahead + 1 + (flow == Flow::ring ? stages : 0); }
  constexpr int input_planes() const { return trays() * tray_planes(); }
  constexpr int exchanges_a_stage() const {
    return reach_y == 0 ? 0 : looks_ahead || levels <= 2 ? levels - 1 : 2;
  }
  constexpr int exchange_planes() const { return stages * exchanges_a_stage(); }
  constexpr int handover_planes() const { return flow == Flow::handover ? 2 * stages * burst : 0; }
  constexpr int source_planes() const {
    const int handed_over = flow == Flow::handover ? (stages - 1) * burst : 0;
    return has_source ? input_planes() + handed_over + (stages * levels - 1) * reach_z : 0;
  }
  constexpr int barriers() const {
    return uses_tma || flow == Flow::ring ? trays() * (stages + 1) : 0;
  }
  constexpr int marching_planes() const {
    return input_planes() + exchange_planes() + handover_planes() + source_planes();
  }
  constexpr int resident_planes() const { return reach_y > 0 || has_source ? 2 : 1; }
};

/// The taps that share one offset along z. A slice that is a multiple of another has no taps of its
/// own: it reuses the other's sum.
template <class Number>
struct Slice {
  int first_tap, end_tap;
  int pattern;  ///< the slice whose sum it reuses, or -1; such a slice names itself
  Number scale;
};

/// Neighbouring weights along x, for the direct kernel.
template <class Number, int width>
struct alignas(packet_bytes) Span {
  Number weights[width];
  int offset[3];  ///< of the first
};

/// One axis, cut into overlapping tiles.
struct Cut {
  Int64 extent = 1;
  Int64 stride = 1;
  unsigned count = 1;
  int span = 1;   ///< cells of a tile that are in use
  int halo = 0;   ///< spoiled at each end of those
  int pitch = 1;  ///< from one tile to the next
};

/// One launch of a tiled kernel.
struct Pass {
  Cut z, y, x;  ///< z is cut into segments of `pitch` planes
  Sheets sheets;
  int depth = 1;  ///< iterations
};

}  // namespace stencil
