// Totals across the threads of a block. The order is fixed, so results repeat bit for bit.
#pragma once

#include "kernels/access.cuh"

namespace expr {

template <class Totals>
void merge(Totals& totals, const Totals& other) {
  totals.merge(other, [](auto value) { return value; });
}

template <class Totals>
void join_lanes(Totals& totals, int from, int to) {
#pragma unroll
  for (int distance = from; distance < to; distance *= 2) {
    totals.merge(totals, [=](auto value) { return __shfl_xor_sync(~0U, value, distance); });
  }
}

/// Gives the totals of a team to each of its `count` threads, which lie `stride` apart.
template <int stride, int count, int threads = block_threads, class Totals>
void join_team(Totals& totals) {
  constexpr int span = stride * count;
  // Lanes join by shuffle only where teams divide a warp evenly.
  constexpr int step = warp_threads % stride == 0 ? warp_threads : stride;
  join_lanes(totals, stride, span < step ? span : step);
  if constexpr (span > step) {
    // Where a warp is all one team, a single lane speaks for it.
    constexpr int share = stride == 1 ? warp_threads : 1;
    __shared__ __align__(8) unsigned char bytes[threads / share * sizeof(Totals)];
    auto* shared = reinterpret_cast<Totals*>(bytes);
    __syncthreads();  // an earlier call may still be reading
    if (threadIdx.x % share == 0) shared[threadIdx.x / share] = totals;
    __syncthreads();
    // Threads past the last whole span belong to no team.
    const int first = threadIdx.x % (threads / span * span) / span * span;
    if constexpr (stride == 1) {
      totals = shared[first / share + threadIdx.x % (span / share)];
      join_lanes(totals, 1, span / share);
    } else {
      totals = {};
#pragma unroll
      for (int thread = 0; thread < span; thread += step)
        merge(totals, shared[first + threadIdx.x % step + thread]);
    }
  }
}

}  // namespace expr
