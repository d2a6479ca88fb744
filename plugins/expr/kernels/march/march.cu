// Temporal blocking: many stages of a chain, or many passes of a loop, in one trip over memory.
//
// Threads march a tile along the slowest axis. In each step one plane of every input arrives,
// and every stage makes one plane, lagging its operands by as far as it reads ahead. Each stage
// spoils a rim of the tile as wide as its reach, so tiles overlap and store only their middles.
#include "kernels/march/jobs.cuh"
#include "kernels/march/ring.cuh"
// Defines Trip.
#include "generated.cuh"

using namespace expr::march;

// Stages start on planes that nobody has made. Their results are not used, but zeros make them
// the same in every run.
__forceinline__ void clear_rings() {
  for (int i = threadIdx.x; i < shared_bytes / 16; i += threads)
    kp::dynamic_shared<uint4>()[i] = {};
  __syncthreads();
}

template <bool interior>
__forceinline__ void take_step(Trip& trip, int step) {
  wait_for_copies<prefetch - 1>();
  // The one barrier of a step: what the last step wrote can be read, and what it read reused.
  tile_threads == 32 ? __syncwarp() : __syncthreads();
  trip.fetch<interior>(step, prefetch);
  commit_copies();
  interior ? trip.in_interior(step) : trip.anywhere(step);
  trip.turn();
}

extern "C" __global__ void __launch_bounds__(threads, resident_blocks)
    march(const Trip::Tensors tensors, kp::Int64 passes_done, const Jobs jobs) {
  const Place place = place_of(jobs);
  const bool interior = place.is_interior();
  if (grid_planes > 1) clear_rings();
  kp::wait_for_previous_kernel();

  __shared__ Trip::Scalars scalars;
  Trip trip{tensors, place, scalars};
  int step = place.first_plane + first_step;
  const int end = place.end_plane > 0 ? place.end_plane + last_step : step;
#pragma unroll 1
  for (int ahead = first_fetch - first_step; ahead < prefetch && step < end; ++ahead) {
    trip.fetch<false>(step, ahead);
    if (ahead >= 0) commit_copies();
  }
  trip.gather_once();
  if (threadIdx.x == 0) trip.compute_scalars(passes_done, blockIdx.x == 0);
  __syncthreads();

  while (step < end) {
    // Until the newest plane is an edge, if the oldest is past the one before, or until a fetch
    // would leave the grid.
    constexpr int last_fetch = grid_planes - (grid_planes > 1 ? prefetch : 0);
    const int stop = min(end, PlaneEdges::interior_end(step - longest_lag, last_fetch));
#pragma unroll 1
    for (; interior && step + unroll <= stop; step += unroll) {
#pragma unroll
      for (int i = 0; i < unroll; ++i) take_step<true>(trip, step + i);
    }
    if (step < end) take_step<false>(trip, step++);
  }
  wait_for_copies<0>();
}
