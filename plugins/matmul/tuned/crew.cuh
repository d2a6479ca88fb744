// Blocks that need the maxima of each other's words: a cluster, or where a GPU has none, one block.
#pragma once

#include <kernelpipe/tma.hpp>

#include "ampere/ptx.cuh"

namespace matmul {

inline constexpr unsigned largest_crew = 8;

/// Every thread makes one, then calls share() once its block's words are complete.
template <int words, bool clustered>
class Crew {
public:
  struct Shared {
    unsigned own[words];
  };

  __device__ explicit Crew(Shared& shared) : shared_(shared) {}

  static __device__ unsigned size() { return 1; }
  static __device__ unsigned rank() { return 0; }
  static __device__ void sync() { __syncthreads(); }
  __device__ void share() const {}
  /// For the first `words` threads.
  __device__ unsigned largest(int word) const { return shared_.own[word]; }

private:
  Shared& shared_;
};

#if __CUDA_ARCH__ >= 900
/// Each block sends its words to all, and a barrier counts them in. Reading the others' instead
/// would take two meetings, each with a fence that waits for global memory.
template <int words>
class Crew<words, true> {
public:
  struct Shared {
    unsigned own[words];
    unsigned inbox[largest_crew][words];
    std::uint64_t barrier;
  };

  __device__ explicit Crew(Shared& shared) : shared_(shared) {
    if (threadIdx.x == 0) {
      kp::tma::barrier_init(barrier(), 1);
      kp::tma::publish_barriers();
    }
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  }

  static __device__ unsigned size() { return __clusterSizeInBlocks(); }
  static __device__ unsigned rank() { return __clusterRelativeBlockRank(); }
  static __device__ void sync() {
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
  }

  __device__ void share() const {
    asm volatile("barrier.cluster.wait;" ::: "memory");  // every block's barrier exists
    if (threadIdx.x >= words) return;
    if (threadIdx.x == 0) kp::tma::barrier_arrive_expecting(barrier(), size() * sizeof shared_.own);
    const ptx::Address slot = ptx::address_of(&shared_.inbox[rank()][threadIdx.x]);
#pragma unroll 1
    for (unsigned block = 0; block < size(); ++block) {
      asm volatile(
          "{ .reg .b32 to, barrier;\n"
          "mapa.shared::cluster.u32 to, %0, %3;\n"
          "mapa.shared::cluster.u32 barrier, %1, %3;\n"
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [to], %2, [barrier]; }" ::"r"(
              slot),
          "r"(barrier()), "r"(shared_.own[threadIdx.x]), "r"(block)
          : "memory");
    }
    kp::tma::barrier_wait(barrier(), 0);
  }

  __device__ unsigned largest(int word) const {
    unsigned found = 0;
#pragma unroll
    for (unsigned block = 0; block < largest_crew; ++block) {
      if (block < size()) found = max(found, shared_.inbox[block][word]);
    }
    return found;
  }

private:
  __device__ ptx::Address barrier() const { return ptx::address_of(&shared_.barrier); }

  Shared& shared_;
};
#endif

}  // namespace matmul
