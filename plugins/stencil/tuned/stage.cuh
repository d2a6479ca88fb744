// A stage of a marching kernel: a team of threads with several levels in its registers.
#pragma once

#include "tuned/paired_level.cuh"
#include "tuned/segment.cuh"

namespace stencil {

/// Of this thread. The shuffle tells the compiler that a warp's threads all belong to one stage.
__forceinline__ int stage_index() {
  return shape.stages == 1 ? 0 : __shfl_sync(~0U, threadIdx.x / shape.team(), 0);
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
    plain_from_ =
        pinned(max(segment.bounded().first + (levels + 1) * reach_z + 1, lag_ - burst + 1));
    plain_to_ = pinned(may_be_plain ? segment.bounded().end - reach_z - burst : -far);
  }

  /// Advances the burst that entered the first stage as the planes from `start` on.
  /// `acquire(i)` gives each plane, and `deliver(i, cells)` takes its result.
  template <class Acquire, class Deliver>
  __forceinline__ void work(const Segment& segment, int start, Acquire acquire, Deliver deliver) {
    const int first = start - lag_;
    if (shape.has_plain_path && first >= plain_from_ && first < plain_to_) {
      if (shape.has_inner_path && is_inner_) {
        advance_burst(seat_.between_the_sides(), first, acquire, deliver);
      } else {
        advance_burst(seat_, first, acquire, deliver);
      }
      return;
    }
#pragma unroll 1
    for (int i = 0; i < burst; ++i) {
      const Plane input = acquire(i);
      const Margins margins = segment.margins(first + i);
      if (first + i < lag_) continue;  // nothing of use has come this far yet
      if (margins.before < -reach_z || margins.after + max(active_levels_, 0) * reach_z < 0)
        continue;
      deliver(i, advance_in_turn<true>(seat_, input, first + i, margins));
    }
  }

  /// From planes that are there already. `output` may be `input`, if a plane is one row.
  __forceinline__ void work(const Segment& segment, int start, Plane input, Plane output) {
    work(
        segment, start, [&](int i) { return Plane{input.index + i}; },
        [&](int i, const Cells& cells) { seat_.write({output.index + i}, cells); });
  }

private:
  using OneLevel = Either<shape.is_paired, PairedLevel, Level>;

  // Barrier 0 belongs to __syncthreads.
  __forceinline__ void meet() const {
    if constexpr (shape.stages == 1) {
      __syncthreads();
    } else {
      asm volatile("bar.sync %0, %1;" ::"r"(index_ + 1), "n"(shape.team()) : "memory");
    }
  }

  template <class Acquire, class Deliver>
  __forceinline__ void advance_burst(const Seat& seat, int first, Acquire acquire,
                                     Deliver deliver) {
#pragma unroll shape.unrolling
    for (int i = 0; i < burst; ++i) {
      const Plane input = acquire(i);
      if constexpr (shape.looks_ahead) {
        advance_together(seat, input, first + i, [&](const Cells& cells) { deliver(i, cells); });
      } else {
        deliver(i, advance_in_turn<false>(seat, input, first + i, {}));
      }
    }
  }

  template <bool careful>
  __forceinline__ Cells advance_level(const Seat& seat, int level, const Cells& cells, Plane input,
                                      int plane, Margins margins) {
    const Surround surround =
        seat.gather(cells, level == 0 ? input : exchange_plane(index_, level));
    const int lag = level * reach_z;
    const Cells source = shape.has_source ? seat.read(source_plane(plane - lag)) : Cells{};
    return levels_[level].advance<careful>(seat, surround, source,
                                           {margins.before - lag, margins.after + lag},
                                           Weights::of_level(level, plane));
  }

  // Without `careful`, this is one straight run of multiply-adds.
  template <bool careful>
  __forceinline__ Cells advance_in_turn(const Seat& seat, Plane input, int plane, Margins margins) {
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
    return cells;
  }

  // A star finishes a plane from the cells straight ahead alone. So every level's plane is known
  // before any neighbour is needed, and one barrier serves them all.
  template <class Deliver>
  __forceinline__ void advance_together(const Seat& seat, Plane input, int plane, Deliver deliver) {
    Cells cells[levels + 1]{seat.read(input)};
#pragma unroll
    for (int level = 0; level < levels; ++level) {
      if (level > 0) seat.publish(exchange_plane(index_, level), cells[level]);
      cells[level + 1] = OneLevel(levels_[level])
                             .advance<false>(seat, Surround(cells[level]), {}, {},
                                             Weights::of_level(level, plane));
    }
    deliver(cells[levels]);
    meet();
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

}  // namespace stencil
