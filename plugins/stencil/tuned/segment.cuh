// What a block of the marching kernel covers along z, and where its planes lie in shared memory.
#pragma once

#include "tuned/level.cuh"

namespace stencil {

inline constexpr int levels = shape.levels;
inline constexpr int burst = shape.burst;
inline constexpr bool is_endless = wraps || shape.loads_images;  // along z
static_assert(!shape.looks_ahead || (reach_y > 0 && levels > 1));
static_assert(burst == 1 || reach_y == 0 || shape.flow == Flow::lone,
              "exchange planes are free again only after a step");

// The planes of shared memory, in order. Each kind is a ring; two of them are rings of bursts.
constexpr int ring(unsigned index, unsigned size) { return index % size; }
constexpr Plane input_plane(int step, int i) {
  return {ring(step, shape.trays()) * shape.tray_planes() + i};
}
constexpr Plane exchange_plane(int stage, int level) {
  constexpr int size = shape.exchanges_a_stage();
  return {shape.input_planes() + stage * size + ring(level - 1, size > 0 ? size : 1)};
}
constexpr Plane handover_plane(int stage, int step, int i) {
  return {shape.input_planes() + shape.exchange_planes() + (2 * stage + ring(step, 2)) * burst + i};
}
constexpr Plane source_plane(int index) {
  constexpr int size = shape.has_source ? shape.source_planes() : 1;
  constexpr int whole_turns = size * (reach_z * levels + burst);  // the index may be negative
  return {shape.marching_planes() - size + ring(index + whole_turns, size)};
}

// For TMA, whose barriers follow the last plane.
__forceinline__ unsigned address_of(Plane plane) {
  return __cvta_generic_to_shared(shared_planes) +
         plane.index * shape.plane_size() * sizeof(Number);
}
__forceinline__ unsigned barrier_address(int index) {
  return address_of({shape.marching_planes()}) + index * 8;
}

struct Range {
  int first, end;

  __forceinline__ bool holds(int plane) const { return plane >= first && plane < end; }
  __forceinline__ Range within(Range other) const {
    return {max(first, other.first), min(end, other.end)};
  }
};

// Rare, and long with its division.
__noinline__ Int64 image_plane(Int64 z, Int64 extent) { return resolve(boundary, z, extent); }

/// The planes that a block reads: its share of z, and a halo at each end. They are numbered from 0.
struct Segment {
  __forceinline__ Segment(const Pass& pass, unsigned index) : halo(pass.depth * reach_z) {
    const Int64 start = Int64{index} * pass.z.pitch;
    origin = start - halo;
    count = at_most(pass.z.extent - start, pass.z.pitch) + 2 * halo;
    inside = {-at_most(origin, far), at_most(pass.z.extent - origin, far)};
  }

  /// The planes between the ends at which levels apply the boundary.
  __forceinline__ Range bounded() const { return is_endless ? Range{-far, far} : inside; }
  __forceinline__ Range held() const { return bounded().within({0, count}); }
  __forceinline__ Range kept() const { return {halo, count - halo}; }
  __forceinline__ Margins margins(int plane) const {
    return {plane - bounded().first, bounded().end - 1 - plane};
  }

  /// Which of the grid's planes stands for one of those held.
  __forceinline__ Int64 place(int plane, const Cut& z) const {
    return is_endless && !inside.holds(plane) ? image_plane(origin + plane, z.extent)
                                              : origin + plane;
  }

  Int64 origin;
  int halo;
  int count;
  Range inside;  ///< the grid, in this numbering
};

}  // namespace stencil
