// Small operands set out for the L2 cache while the previous kernel is still finishing. That cache
// is coherent, so it does no harm if that kernel is writing them. Larger ones would hold up the
// loads of the first steps.
#pragma once

#include "tuned/job.cuh"

namespace matmul {

struct Prefetch {
  unsigned a_bytes = 0;
  unsigned b_bytes = 0;

  /// By so many `threads` of each block.
  template <class T>
  __device__ void start(const Job<T>& job, unsigned thread, unsigned threads) const {
    constexpr unsigned line_bytes = 128;
    const auto ask_for = [&](const T* data, unsigned bytes) {
#pragma unroll 1
      for (unsigned line = blockIdx.x * threads + thread; line < bytes / line_bytes;
           line += gridDim.x * threads)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(data + line * (line_bytes / sizeof(T))));
    };
    ask_for(job.a_data, a_bytes);
    ask_for(job.b_data, b_bytes);
  }
};

}  // namespace matmul
