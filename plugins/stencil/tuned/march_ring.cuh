// The marching kernel where each stage is one warp, which needs nothing from other rows of its
// plane.
//
// Shared memory is a ring of trays, each with a burst of planes. A tray is filled, advanced in
// place by one stage after another, and emptied. No barrier stops the whole block, so the warps
// drift apart, and some do arithmetic while others read and write.
#include "tuned/ring.cuh"
#include "tuned/stage.cuh"

namespace stencil {

extern "C" __global__ void __launch_bounds__(shape.threads(), shape.blocks)
    stencil_march_ring(const Pass pass, const Stored* from, const Stored* source, Stored* to) {
  const Tile tile = tile_of_block(pass);
  const Segment segment(pass, tile.segment);
  const Traffic traffic(pass, tile, segment, from, source, to);
  const int index = stage_index();
  Stage stage(pass, tile, segment, index);
#pragma unroll 1
  for (int i = threadIdx.x; i < shape.barriers(); i += shape.threads())
    tma::barrier_init(barrier_address(i), i % (stages + 1) == 0 ? Traffic::arrivals : 32);
  tma::publish_barriers();
  __syncthreads();

  // The stages take turns at the traffic, or the one that did it all would hold up the rest. Each
  // takes a burst that has most likely left the last stage, and one burst later refills its tray.
  const int bursts = (segment.count + burst - 1) / burst;
  const int behind = stages - 1 - index + shape.steps_ahead / 2;
  const auto take_turn = [&](int number) {
    const int done = number - behind;
    const unsigned turn = static_cast<unsigned>(done + stages - index) % stages;
    if (turn > 1 || done < 0) return;
    if (turn == 1 % stages && done > 0 && done - 1 + trays < bursts) traffic.fill(done - 1 + trays);
    if (turn == 0) {
      const Tray full = Tray::of_burst(done);
      tma::barrier_wait(full.barrier(stages), full.parity);
      traffic.empty(done);
    }
  };

  kp::wait_for_previous_kernel();
#pragma unroll 1
  for (int number = index; number < min(trays, bursts); number += stages) traffic.fill(number);
  Tray tray;
#pragma unroll 1
  for (int number = 0; number < bursts; ++number, tray = tray.next()) {
    tma::barrier_wait(tray.barrier(index), tray.parity);
    stage.work(segment, number * burst, tray.plane(0), tray.plane(0));
    if (shape.uses_tma && index == stages - 1) tma::fence();
    tma::barrier_arrive(tray.barrier(index + 1));
    take_turn(number);
  }
#pragma unroll 1
  for (int number = bursts; number < bursts + behind; ++number) take_turn(number);
  kp::let_next_kernel_start();
  if (shape.uses_tma) tma::await_store_reads<0>();
}

}  // namespace stencil
