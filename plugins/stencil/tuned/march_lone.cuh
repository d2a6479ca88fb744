// The marching kernel with one stage, for planes of many rows. Its threads store their results
// straight from their registers, and where TMA can, it brings each plane as one box. So shared
// memory, the bottleneck of a small window, does little but exchange rows between levels.
#include <kernelpipe/tma.hpp>

#include "tuned/stage.cuh"

namespace stencil {

namespace tma = kp::tma;

class ThreadFeeder {
public:
  using Input = const Stored*;

  __forceinline__ ThreadFeeder(const Pass& pass, const Tile& tile, Input from, Input source)
      : loader_(pass, tile, from), source_loader_(pass, tile, source) {}

  __forceinline__ void fetch(const Cut& z, const Segment& segment, int step) const {
    if (segment.held().holds(step))
      loader_.load(input_plane(step, 0), segment.place(step, z) * z.stride);
    if (shape.has_source && segment.held().holds(step + reach_z))
      source_loader_.load(source_plane(step), segment.place(step + reach_z, z) * z.stride);
    close_batch();
  }

  __forceinline__ void await(int /*step*/) const { wait_for_batches<shape.steps_ahead - 1>(); }

private:
  Loader loader_;
  SourceLoader source_loader_;
};

class BoxFeeder {
public:
  using Input = tma::Map;

  __forceinline__ BoxFeeder(const Pass&, const Tile& tile, const Input& from, const Input& source)
      : from_(from), source_(source), x_(tile.x.origin), y_(tile.y.origin - reach_y) {
    if (threadIdx.x < shape.trays()) tma::barrier_init(arrival(threadIdx.x), 1);
    tma::publish_barriers();
    __syncthreads();
  }

  __forceinline__ void fetch(const Cut& z, const Segment& segment, int step) const {
    constexpr int box_bytes = (shape.height() + 2 * reach_y) * shape.width() * sizeof(Stored);
    if (!is_first_warp_ || !tma::elect_one()) return;
    const auto load = [&](Plane to, const Input& map, int plane) {
      tma::load_box(address_of(to), map, make_int3(x_, y_, segment.place(plane, z)), arrival(step));
    };
    load(input_plane(step, 0), from_, step);
    if constexpr (shape.has_source) load(source_plane(step), source_, step + reach_z);
    tma::barrier_arrive_expecting(arrival(step), (shape.has_source ? 2 : 1) * box_bytes);
  }

  __forceinline__ void await(unsigned step) const {
    tma::barrier_wait(arrival(step), step / shape.trays() % 2);
  }

private:
  static __forceinline__ tma::Address arrival(int step) {
    return barrier_address(ring(step, shape.trays()));
  }

  const Input& from_;
  const Input& source_;
  int x_, y_;
  bool is_first_warp_ = __shfl_sync(~0U, threadIdx.x, 0) == 0;
};

using Feeder = Either<shape.uses_tma, BoxFeeder, ThreadFeeder>;

extern "C" __global__ void __launch_bounds__(shape.threads(), shape.blocks)
    stencil_march_lone(const Pass pass, const __grid_constant__ Feeder::Input from,
                       const __grid_constant__ Feeder::Input source, Stored* to) {
  const Tile tile = tile_of_block(pass);
  const Segment segment(pass, tile.segment);
  const Feeder feeder(pass, tile, from, source);
  const Storer storer(pass, tile, to);
  Stage stage(pass, tile, segment, 0);
  fill_outside_rows(shape.marching_planes() - shape.source_planes());

  const int steps = (segment.count + burst - 1) / burst * burst;
  const auto fetch = [&](int step) {
    if (!shape.uses_tma || step < steps) feeder.fetch(pass.z, segment, step);
  };

  kp::wait_for_previous_kernel();
#pragma unroll 1
  for (int step = 0; step < shape.steps_ahead; ++step) fetch(step);
#pragma unroll 1
  for (int start = 0; start < steps; start += burst) {
    const auto acquire = [&](int i) {
      feeder.await(start + i);
      __syncthreads();  // this step's plane has arrived, and the last step's are free
      fetch(start + i + shape.steps_ahead);
      return input_plane(start + i, 0);
    };
    stage.work(segment, start, acquire, [&](int i, const Cells& cells) {
      const int finished = start + i - segment.halo;
      storer.store((segment.origin + finished) * pass.z.stride, cells.at,
                   segment.kept().holds(finished));
    });
  }
  kp::let_next_kernel_start();
}

}  // namespace stencil
