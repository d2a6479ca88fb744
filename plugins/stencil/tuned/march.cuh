// The marching kernel: a block streams its tile along z, and every plane passes through many
// iterations between being read and being written.
//
//   global memory -> input planes -> stage 0 -> handover -> stage 1 -> ... -> global memory
//
// A stage is a team of threads with several levels in its registers. All stages work at once, each
// on the burst of planes that the one before finished a step earlier.
#include "tuned/paired_level.cuh"

namespace stencil {

inline constexpr int levels = shape.levels;
inline constexpr int burst = shape.burst;
inline constexpr bool is_endless = wraps || shape.loads_images;  // along z
#ifndef UNROLL
#define UNROLL 1
#endif
inline constexpr int burst_unrolling = UNROLL;
static_assert(burst == 1 || reach_y == 0, "exchange planes are free again only after a step");

// The planes of shared memory, in order. Each kind is a ring; two of them are rings of bursts.
constexpr int ring(unsigned index, unsigned size) { return index % size; }
constexpr Plane input_plane(int step, int i) {
  return {ring(step, shape.steps_ahead + 1) * burst + i};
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

struct Range {
  int first, end;

  __forceinline__ bool holds(int plane) const { return plane >= first && plane < end; }
  __forceinline__ Range within(Range other) const { return {max(first, other.first), min(end, other.end)}; }
};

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

  Int64 origin;
  int halo;
  int count;
  Range inside;  ///< the grid, in this numbering
};

// Rare, and long with its division.
__noinline__ Int64 image_plane(Int64 z, Int64 extent) { return resolve(boundary, z, extent); }

/// Calls `body(i, offset)` for each plane `first + i` of a burst that lies in `range` and is the
/// `mover`'s to copy, with its offset in memory.
template <bool may_leave_the_grid, class Body>
__forceinline__ void for_burst(const Cut& z, const Segment& segment, int first, Range range, int mover, Body body) {
  constexpr int movers = shape.threads() / shape.movers();
#pragma unroll
  for (int turn = 0; turn < burst; turn += movers) {
    const int i = turn + mover;
    if (i >= burst || !range.holds(first + i)) continue;
    Int64 place = segment.origin + (first + i);
    if (may_leave_the_grid && !segment.inside.holds(first + i)) place = image_plane(place, z.extent);
    body(i, place * z.stride);
  }
}

class Stage {
public:
  __forceinline__ Stage(const Pass& pass, const Tile& tile, const Segment& segment, int index)
      : seat_(pass, tile, threadIdx.x % shape.team()),
        is_inner_(tile.x.before > 0 && tile.x.after > 0),
        index_(index),
        lag_(min(index * levels, pass.depth) * reach_z),
        active_levels_(min(pass.depth - index * levels, levels)) {
    const bool may_be_plain = shape.has_plain_path && active_levels_ == levels;
    plain_from_ = pinned(max(segment.bounded().first + (levels + 1) * reach_z + 1, lag_ - burst + 1));
    plain_to_ = pinned(may_be_plain ? segment.bounded().end - reach_z - burst : -far);
  }

  __forceinline__ void work(const Segment& segment, int step) {
    const int first = (step - index_) * burst - lag_;
    const Plane input = index_ == 0 ? input_plane(step, 0) : handover_plane(index_ - 1, step - 1, 0);
    const Plane output = handover_plane(index_, step, 0);
    if (shape.has_plain_path && first >= plain_from_ && first < plain_to_) {
      if (shape.has_inner_path && is_inner_) {
        advance_burst(seat_.between_the_sides(), input, output, first);
      } else {
        advance_burst(seat_, input, output, first);
      }
      return;
    }
#pragma unroll 1
    for (int i = 0; i < burst; ++i) {
      const Margins margins = segment.margins(first + i);
      if (first + i < lag_) continue;  // nothing of use has come this far yet
      if (margins.before < -reach_z || margins.after + max(active_levels_, 0) * reach_z < 0) continue;
      advance_in_turn<true>(seat_, {input.index + i}, {output.index + i}, first + i, margins);
    }
  }

private:
  using OneLevel = decltype(pick<shape.is_paired>(PairedLevel{}, Level{}));

  // Barrier 0 belongs to __syncthreads.
  __forceinline__ void meet() const {
    if constexpr (shape.stages == 1) {
      __syncthreads();
    } else {
      asm volatile("bar.sync %0, %1;" ::"r"(index_ + 1), "n"(shape.team()) : "memory");
    }
  }

  __forceinline__ void advance_burst(const Seat& seat, Plane input, Plane output, int first) {
#pragma unroll burst_unrolling
    for (int i = 0; i < burst; ++i) {
      if constexpr (shape.looks_ahead) {
        advance_together(seat, {input.index + i}, {output.index + i}, first + i);
      } else {
        advance_in_turn<false>(seat, {input.index + i}, {output.index + i}, first + i, {});
      }
    }
  }

  template <bool careful>
  __forceinline__ Cells advance_level(const Seat& seat, int level, const Cells& cells, Plane input, int plane,
                                      Margins margins) {
    const Surround surround =
        seat.gather(cells, level == 0 ? input : exchange_plane(index_, level));
    const int lag = level * reach_z;
    const Cells source = shape.has_source ? seat.read(source_plane(plane - lag)) : Cells{};
    return levels_[level].advance<careful>(seat, surround, source,
                                           {margins.before - lag, margins.after + lag}, Weights::of_level(level));
  }

  // Without `careful`, this is one straight run of multiply-adds.
  template <bool careful>
  __forceinline__ void advance_in_turn(const Seat& seat, Plane input, Plane output, int plane, Margins margins) {
    Cells cells = seat.read(input);
#pragma unroll
    for (int level = 0; level < levels; ++level) {
      if (careful && level >= active_levels_) continue;  // the last pass may be a short one
      if (reach_y > 0 && level > 0) {
        seat.publish(exchange_plane(index_, level), cells);
        meet();
      }
      cells = advance_level<careful>(seat, level, cells, input, plane, margins);
    }
    if (careful && shape.period > 1 && active_levels_ > 0) {
#pragma unroll
      for (int lacking = 1; lacking < shape.period; ++lacking) {
        if ((active_levels_ + lacking) % shape.period == 0)
          for_each_cell([&](int r, int c) { cells.at[r][c] *= Number{unscaled[lacking]}; });
      }
    }
    seat.write(output, cells);
  }

  // A star finishes a plane from the cells straight ahead alone. So every level's plane is known
  // before any neighbour is needed, and one barrier serves them all.
  __forceinline__ void advance_together(const Seat& seat, Plane input, Plane output, int plane) {
    Cells cells[levels + 1]{seat.read(input)};
#pragma unroll
    for (int level = 0; level < levels; ++level) {
      if (reach_y > 0 && level > 0) seat.publish(exchange_plane(index_, level), cells[level]);
      cells[level + 1] = OneLevel(levels_[level]).advance<false>(seat, Surround(cells[level]), {}, {}, Weights::of_level(level));
    }
    seat.write(output, cells[levels]);
    if (reach_y > 0 && levels > 1) meet();
    // Backwards, each level's new sums take the registers that the level after it has just freed.
#pragma unroll
    for (int level = levels - 1; level >= 0; --level)
      advance_level<false>(seat, level, cells[level], input, plane, {});
  }

  Seat seat_;
  bool is_inner_;
  int index_;
  int lag_;  ///< the planes that earlier stages hold back
  int active_levels_;
  int plain_from_, plain_to_;  ///< where a burst may start and meet neither end of the grid
  OneLevel levels_[levels];
};

extern "C" __global__ void __launch_bounds__(shape.threads(), shape.blocks)
    stencil_march(const Pass pass, const Stored* from, const Stored* source, Stored* to) {
  const Tile tile = tile_of_block(pass);
  const Segment segment(pass, tile.segment);
  const Loader loader(pass, tile, from);
  const SourceLoader source_loader(pass, tile, source);
  const Storer storer(pass, tile, to);
  // The shuffle tells the compiler that a warp's threads all belong to one stage.
  const int index = shape.stages == 1 ? 0 : __shfl_sync(~0U, threadIdx.x / shape.team(), 0);
  Stage stage(pass, tile, segment, index);
  // The first stages load a burst's planes, and the last ones store them.
  const int loading = reach_y > 0 ? 0 : index;
  const int storing = reach_y > 0 ? 0 : shape.stages - 1 - index;
  fill_outside_rows(shape.marching_planes() - shape.source_planes());

  const auto fetch = [&](int step) {
    const int first = step * burst;
    for_burst<is_endless>(pass.z, segment, first, segment.held(), loading,
              [&](int i, Int64 offset) { loader.load(input_plane(step, i), offset); });
    if constexpr (shape.has_source) {
      for_burst<is_endless>(pass.z, segment, first + reach_z, segment.held(), loading, [&](int i, Int64 offset) {
        source_loader.load(source_plane(first + i), offset);
      });
    }
    close_batch();
  };

  kp::wait_for_previous_kernel();
#pragma unroll 1
  for (int step = 0; step < shape.steps_ahead; ++step) fetch(step);
#pragma unroll 1
  for (int step = 0;; ++step) {
    wait_for_batches<shape.steps_ahead - 1>();
    __syncthreads();  // this step's input has arrived, and the last step's planes are handed over
    fetch(step + shape.steps_ahead);
    const int finished = (step - shape.stages) * burst - segment.halo;
    for_burst<false>(pass.z, segment, finished, segment.kept(), storing, [&](int i, Int64 offset) {
      storer.store(offset, handover_plane(shape.stages - 1, step - 1, i));
    });
    if (finished + burst >= segment.kept().end) break;
    stage.work(segment, step);
  }
  kp::let_next_kernel_start();
}

}  // namespace stencil
