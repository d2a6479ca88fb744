// The kernel of a map, of a reduction over every axis, and of a fused group of those.
#include "kernels/mailbox.cuh"
#include "kernels/sweep.cuh"
// Defines Body.
#include "generated.cuh"

using namespace expr;

template <class Body>
__device__ Mailbox<typename Body::Totals> mailboxes[Body::blocks];

/// True in one block alone, whose totals are then those of all the blocks.
template <class Body>
bool gather(typename Body::Totals& totals, unsigned block) {
  if constexpr (Body::Totals::any) {
    join_team<1, block_threads>(totals);
    if constexpr (Body::blocks > 1) {
      if (threadIdx.x == 0) mailboxes<Body>[block].post(totals);
      // The last block to start has the least to wait for.
      if (blockIdx.x == Body::blocks - 1) totals = collect(mailboxes<Body>);
    }
  } else if constexpr (Body::Extents::after(-1) == 1) {
    __syncthreads();  // every thread has read the scalar that the result may overwrite
  }
  return blockIdx.x == Body::blocks - 1;
}

extern "C" __global__ void __launch_bounds__(block_threads, resident_blocks)
    map(const Body::Tensors tensors, bool backward) {
  wait_for_previous_kernel();
  const unsigned block = backward ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  Body::Totals totals = sweep<Body>(tensors, block);
  if (gather<Body>(totals, block) && threadIdx.x == 0) finish<Body>(tensors, totals);
}
