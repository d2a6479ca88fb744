// Totals across the threads of a block. The order is fixed, so results repeat bit for bit.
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
  // Lanes join by shuffle only where teams divide a warp evenly.
  constexpr int step = warp_threads % stride == 0 ? warp_threads : stride;
#pragma unroll
  for (int distance = stride; distance < span && distance < step; distance *= 2) {
    totals.merge(totals, [=](auto value) { return __shfl_xor_sync(~0U, value, distance); });
  }
  if constexpr (span > step) {
    __shared__ __align__(8) unsigned char bytes[block_threads * sizeof(Totals)];
    auto* shared = reinterpret_cast<Totals*>(bytes);
    __syncthreads();  // an earlier call may still be reading
    shared[threadIdx.x] = totals;
    __syncthreads();
    totals = {};
    // Threads past the last whole span belong to no team.
    const int first =
        threadIdx.x % (block_threads / span * span) / span * span + threadIdx.x % step;
#pragma unroll
    for (int thread = 0; thread < span; thread += step) merge(totals, shared[first + thread]);
  }
}

}  // namespace expr
