// The marching kernel: a block streams its tile along z, and every plane passes through many
// iterations between being read and being written.
//
//   global memory -> input planes -> stage 0 -> handover -> stage 1 -> ... -> global memory
//
// A stage is a team of threads with several levels in its registers. All stages work at once, each
// on the plane that the one before finished a step earlier.
#include "tuned/paired_level.cuh"

namespace stencil {

static_assert(shape.stages == 1 || reach_y == 0, "stages would have to share their barriers");

// The planes of shared memory, in order. Each kind is a ring.
constexpr int ring(unsigned index, unsigned size) { return index % size; }
constexpr Plane input_plane(int index) { return {ring(index, shape.input_planes())}; }
constexpr Plane exchange_plane(int level) { return {shape.input_planes() + ring(level - 1, 2)}; }
constexpr Plane handover_plane(int stage, int step) {
  return {shape.input_planes() + shape.exchange_planes() + 2 * stage + ring(step, 2)};
}
constexpr Plane source_plane(int index) {
  constexpr int size = shape.has_source ? shape.source_planes() : 1;
  constexpr int whole_turns = size * reach_z * shape.levels;  // the index may start out negative
  return {shape.marching_planes() - size + ring(index + whole_turns, size)};
}

/// The planes that a block reads: its share of z, and a halo at each end. They are numbered from 0.
struct Segment {
  __forceinline__ Segment(const Pass& pass, unsigned index) : halo(pass.depth * reach_z) {
    const auto at_most = [](Int64 count, int limit) {
      return static_cast<int>(count < limit ? count : limit);
    };
    constexpr int far = 1 << 30;
    const Int64 start = Int64{index} * pass.z.pitch;
    origin = start - halo;
    count = at_most(pass.z.extent - start, pass.z.pitch) + 2 * halo;
    grid_first = wraps ? -far : -at_most(origin, far);
    grid_last = wraps ? far : at_most(pass.z.extent - 1 - origin, far);
  }

  __forceinline__ bool holds(int plane) const {
    return plane < count && plane >= grid_first && plane <= grid_last;
  }
  __forceinline__ Margins margins(int plane) const {
    return {plane - grid_first, grid_last - plane};
  }

  Int64 origin;
  int halo;
  int count;
  int grid_first, grid_last;  ///< the grid's ends, in this numbering
};

inline auto make_level() {
  if constexpr (shape.is_paired) {
    return PairedLevel{};
  } else {
    return Level{};
  }
}

class Stage {
public:
  __forceinline__ Stage(const Pass& pass, int index)
      : seat_(pass, threadIdx.x % shape.team()),
        index_(index),
        levels_before_(min(index * shape.levels, pass.depth)),
        active_levels_(min(pass.depth - levels_before_, shape.levels)) {}

  __forceinline__ void work(const Segment& segment, int step) {
    const int plane = step - index_ - levels_before_ * reach_z;
    if (plane < levels_before_ * reach_z) return;  // nothing of use has come this far yet
    const auto [before, after] = segment.margins(plane);
    if (before < -reach_z || after + active_levels_ * reach_z < 0)
      return;  // wholly outside the grid
    const Plane input = index_ == 0 ? input_plane(step) : handover_plane(index_ - 1, step - 1);
    Cells cells = seat_.read(input);
    const bool is_plain = shape.has_plain_path && active_levels_ == shape.levels &&
                          before > (shape.levels + 1) * reach_z && after > reach_z;
    if (is_plain) {
      advance<false>(cells, input, segment, plane);
    } else {
      advance<true>(cells, input, segment, plane);
    }
    seat_.write(handover_plane(index_, step), cells);
  }

private:
  // Without `careful`, this is one straight run of multiply-adds.
  template <bool careful>
  __forceinline__ void advance(Cells& cells, Plane input, const Segment& segment, int plane) {
#pragma unroll
    for (int level = 0; level < shape.levels; ++level, plane -= reach_z) {
      if (careful && level >= active_levels_) continue;  // the last pass may be a short one
      if (reach_y > 0 && level > 0) {
        seat_.publish(exchange_plane(level), cells);
        __syncthreads();
      }
      const Surround surround = seat_.gather(cells, level == 0 ? input : exchange_plane(level));
      const Cells source = shape.has_source ? seat_.read(source_plane(plane)) : Cells{};
      cells = levels_[level].advance<careful>(seat_, surround, source, segment.margins(plane));
    }
  }

  Seat seat_;
  int index_;
  int levels_before_;
  int active_levels_;
  decltype(make_level()) levels_[shape.levels];
};

extern "C" __global__ void __launch_bounds__(shape.threads(), shape.blocks)
    stencil_march(const Pass pass, const Stored* from, const Stored* source, Stored* to) {
  const Tile tile = tile_of_block(pass);
  const Segment segment(pass, tile.segment);
  const Loader loader(pass, tile, from);
  const Loader source_loader = shape.has_source ? Loader(pass, tile, source) : loader;
  const Storer storer(pass, tile, to);
  // The shuffle tells the compiler that a warp's threads all belong to one stage.
  Stage stage(pass, shape.stages == 1 ? 0 : __shfl_sync(~0U, threadIdx.x / shape.team(), 0));
  fill_outside_rows(shape.input_planes() + shape.exchange_planes());

  const auto offset_of = [&](int plane) {
    const Int64 z = segment.origin + plane;
    return (wraps ? resolve(Boundary::wrap, z, pass.z.extent) : z) * pass.z.stride;
  };
  const auto fetch = [&](int plane) {
    if (segment.holds(plane)) loader.load(input_plane(plane), offset_of(plane));
    if (shape.has_source && segment.holds(plane + reach_z)) {
      source_loader.load(source_plane(plane), offset_of(plane + reach_z));
    }
    close_batch();
  };

  kp::wait_for_previous_kernel();
#pragma unroll 1
  for (int plane = 0; plane < shape.planes_ahead; ++plane) fetch(plane);
#pragma unroll 1
  for (int step = 0;; ++step) {
    wait_for_batches<shape.planes_ahead - 1>();
    __syncthreads();  // this step's input has arrived, and the last step's planes are handed over
    fetch(step + shape.planes_ahead);
    const int finished = step - shape.stages - segment.halo;
    if (finished >= segment.halo) {
      storer.store(offset_of(finished), handover_plane(shape.stages - 1, step - 1));
    }
    if (finished == segment.count - segment.halo - 1) break;
    stage.work(segment, step);
  }
  kp::let_next_kernel_start();
}

}  // namespace stencil
