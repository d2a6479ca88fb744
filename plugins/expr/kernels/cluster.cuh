// Totals across the blocks of a thread block cluster, through distributed shared memory. It takes
// Hopper or later.
#pragma once

#include "kernels/totals.cuh"

namespace expr {

#if __CUDA_ARCH__ >= 900
/// Every block has started once all have passed this, and only then may others write to its memory.
inline void wait_for_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed;\n barrier.cluster.wait;" ::: "memory");
}

/// Each thread comes with its block's totals, and leaves with the cluster's. A kernel calls this
/// once for each type.
template <int blocks, class Totals>
void join_cluster(Totals& totals) {
  __shared__ __align__(8) unsigned char bytes[blocks * sizeof(Totals)];
  auto* inbox = reinterpret_cast<Totals*>(bytes);
  if (threadIdx.x < blocks) {
    Totals* theirs;
    asm("mapa.u64 %0, %1, %2;" : "=l"(theirs) : "l"(inbox), "r"(threadIdx.x));
    theirs[blockIdx.x % blocks] = totals;
  }
  asm volatile("barrier.cluster.arrive;\n barrier.cluster.wait;" ::: "memory");
  totals = {};
#pragma unroll
  for (int block = 0; block < blocks; ++block) merge(totals, inbox[block]);
}
#else
void wait_for_cluster();
template <int blocks, class Totals>
void join_cluster(Totals& totals);
#endif

}  // namespace expr
