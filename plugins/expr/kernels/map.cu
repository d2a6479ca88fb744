// The kernel of a map, of a reduction over every axis, and of a fused group of those.
#include "kernels/sweep.cuh"
// Defines Body.
#include "generated.cuh"

using namespace expr;

__device__ unsigned arrivals;

extern "C" __global__ void __launch_bounds__(block_threads, resident_blocks)
    map(const Body::Tensors tensors, Body::Totals* partials, bool backward) {
  wait_for_previous_kernel();
  const unsigned block = backward ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  Body::Totals totals = sweep<Body>(tensors, block);
  if constexpr (Body::has_totals) {
    join_team<1, block_threads>(totals);
    if (gridDim.x > 1) {
      if (threadIdx.x == 0) partials[block] = totals;
      if (!is_last_to_arrive(&arrivals, gridDim.x)) return;
      totals = join_blocks(partials);
    }
  } else if (block != 0) {
    return;
  }
  if (threadIdx.x == 0) finish<Body>(tensors, totals);
}
