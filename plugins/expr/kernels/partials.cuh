// Totals that blocks leave in the workspace, for the last of them to add up.
#pragma once

#include "kernels/totals.cuh"

namespace expr {

/// Merges what another block wrote, reading past this multiprocessor's cache.
template <class Totals>
void merge_partial(Totals& totals, const Totals& partial) {
  totals.merge(partial, [](const auto& value) { return __ldcg(&value); });
}

/// Merges every `stride`-th of `count` partials, from `first` on, with several loads in flight.
template <class Totals, unsigned stride, class Partial>
Totals join_partials(unsigned first, unsigned count, Partial partial) {
  Totals totals;
  constexpr int in_flight = 8;
  for (; first < count; first += in_flight * stride) {
    Totals some[in_flight];
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      merge_partial(some[k], partial(min(first + k * stride, count - 1)));
    }
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (first + k * stride < count) merge(totals, some[k]);
    }
  }
  return totals;
}

/// True in the last of `blocks` blocks to call it, which then sees what all of them wrote. The
/// counter wraps back to zero, ready for the next launch.
inline bool is_last_to_arrive(unsigned* counter, unsigned blocks) {
  __syncthreads();
  unsigned before = 0;
  if (threadIdx.x == 0) {
#ifdef KP_EMULATOR
    __threadfence();
    before = atomicInc(counter, blocks - 1);
#else
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(counter), "r"(blocks - 1)
                 : "memory");
#endif
  }
  return __syncthreads_or(threadIdx.x == 0 && before == blocks - 1) != 0;
}

}  // namespace expr
