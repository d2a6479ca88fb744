// The resident kernel: a block reads its tile once, keeps it in registers for many iterations, and
// writes it once. It serves windows of one axis, and grids too small to march through.
#include "tuned/cells.cuh"

namespace stencil {

extern "C" __global__ void __launch_bounds__(shape.threads(), shape.blocks)
    stencil_resident(const Pass pass, const Stored* from, const Stored* source, Stored* to) {
  const Tile tile = tile_of_block(pass);
  const Loader loader(pass, tile, from);
  const Storer storer(pass, tile, to);
  const Seat seat(pass, tile, threadIdx.x);
  Plane now{0};
  Plane next{shape.resident_planes() - 1};
  fill_outside_rows(shape.resident_planes());

  kp::wait_for_previous_kernel();
  kp::let_next_kernel_start();  // a pass may take little longer than its launch
  loader.load(now, 0);
  if constexpr (shape.has_source) SourceLoader(pass, tile, source).load(next, 0);
  close_batch();
  wait_for_batches<0>();
  __syncthreads();
  Cells cells = seat.read(now);
  const Cells added = shape.has_source ? seat.read(next) : Cells{};

#pragma unroll 1
  for (int iteration = 0; iteration < pass.depth; ++iteration) {
    Cells sums = added;
    add_taps<0>(sums, seat.gather(cells, now));
    for_each_cell([&](int r, int c) {
      cells.at[r][c] = select(seat.keeps(r, c), cells.at[r][c], sums.at[r][c]);
    });
    if constexpr (reach_y > 0) {
      // Two planes take turns, so one barrier an iteration is enough.
      seat.publish(next, cells);
      __syncthreads();
      const Plane published = next;
      next = now;
      now = published;
    }
  }

  if constexpr (shape.stores_own_cells) {
    storer.store(0, cells.at, true);
  } else {
    seat.write(next, cells);
    __syncthreads();
    storer.store(0, next);
  }
}

}  // namespace stencil
