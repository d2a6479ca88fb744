// Totals across threads and across blocks. The order is fixed, so results repeat bit for bit.
#pragma once

#include "kernels/access.cuh"

namespace expr {

template <class Totals>
void merge(Totals& totals, const Totals& other) {
  totals.merge(other, [](auto value) { return value; });
}

/// Gives the totals of a team to each of its `count` threads, which lie `stride` apart.
template <int stride, int count, class Totals>
void join_team(Totals& totals) {
  constexpr int span = stride * count;
#pragma unroll
  for (int distance = stride; distance < span && distance < warp_threads; distance *= 2) {
    totals.merge(totals, [=](auto value) { return __shfl_xor_sync(~0U, value, distance); });
  }
  constexpr int step = stride > warp_threads ? stride : warp_threads;
  if constexpr (span > step) {
    __shared__ __align__(8) unsigned char bytes[block_threads * sizeof(Totals)];
    auto* shared = reinterpret_cast<Totals*>(bytes);
    __syncthreads();  // an earlier call may still be reading
    shared[threadIdx.x] = totals;
    __syncthreads();
    totals = {};
#pragma unroll
    for (int thread = 0; thread < span; thread += step) {
      merge(totals, shared[threadIdx.x / span * span + thread + threadIdx.x % step]);
    }
  }
}

/// Merges what another block wrote, reading past this multiprocessor's cache.
template <class Totals>
void merge_partial(Totals& totals, const Totals& partial) {
  totals.merge(partial, [](const auto& value) { return __ldcg(&value); });
}

/// True in the last of `blocks` blocks to call it, which then sees what all of them wrote. The
/// counter wraps back to zero, ready for the next launch.
inline bool is_last_to_arrive(unsigned* counter, unsigned blocks) {
  __syncthreads();
  unsigned before = 0;
  if (threadIdx.x == 0) {
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(counter), "r"(blocks - 1)
                 : "memory");
  }
  return __syncthreads_or(threadIdx.x == 0 && before == blocks - 1) != 0;
}

}  // namespace expr
