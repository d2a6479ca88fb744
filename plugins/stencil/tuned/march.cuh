// The marching kernel: a block streams its tile along z, and every plane passes through many
// iterations between being read and being written.
//
//   global memory -> input planes -> stage 0 -> handover -> stage 1 -> ... -> global memory
//
// All stages work at once, each on the burst of planes that the one before finished a step earlier.
// Here the threads themselves move the planes, which suits any tile on any GPU. march_ring.cuh and
// march_lone.cuh are quicker where they fit.
#include "tuned/stage.cuh"

namespace stencil {

/// Calls `body(i)` for each plane `first + i` of a burst that lies in `range` and is the `mover`'s.
template <class Body>
__forceinline__ void for_own_planes(int first, Range range, int mover, Body body) {
  constexpr int movers = shape.threads() / shape.movers();
#pragma unroll
  for (int turn = 0; turn < burst; turn += movers) {
    const int i = turn + (movers > 1 ? mover : 0);
    if (i < burst && range.holds(first + i)) body(i);
  }
}

extern "C" __global__ void __launch_bounds__(shape.threads(), shape.blocks)
    stencil_march(const Pass pass, const Stored* from, const Stored* source, Stored* to) {
  const Tile tile = tile_of_block(pass);
  const Segment segment(pass, tile.segment);
  const int index = stage_index();
  const Loader loader(pass, tile, from);
  const SourceLoader source_loader(pass, tile, source);
  const Storer storer(pass, tile, to);
  Stage stage(pass, tile, segment, index);
  fill_outside_rows(shape.marching_planes() - shape.source_planes());

  // The first stages load a burst's planes, and the last ones store them.
  const auto fetch = [&](int step) {
    const int first = step * burst;
    const auto offset = [&](int i) { return segment.place(first + i, pass.z) * pass.z.stride; };
    for_own_planes(first, segment.held(), index,
                   [&](int i) { loader.load(input_plane(step, i), offset(i)); });
    if constexpr (shape.has_source) {
      for_own_planes(first + reach_z, segment.held(), index, [&](int i) {
        source_loader.load(source_plane(first + i), offset(i + reach_z));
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
    for_own_planes(finished, segment.kept(), shape.stages - 1 - index, [&](int i) {
      storer.store((segment.origin + (finished + i)) * pass.z.stride,
                   handover_plane(shape.stages - 1, step - 1, i));
    });
    if (finished + burst >= segment.kept().end) break;
    stage.work(segment, (step - index) * burst,
               index == 0 ? input_plane(step, 0) : handover_plane(index - 1, step - 1, 0),
               handover_plane(index, step, 0));
  }
  kp::let_next_kernel_start();
}

}  // namespace stencil
