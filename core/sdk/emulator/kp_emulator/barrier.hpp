// cuda::barrier for a whole block, and the copies that it waits for, which here are done at once.
#pragma once

#include <cuda_runtime.h>

namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block };

template <size_t alignment>
struct aligned_size_t {
  size_t value;
  explicit constexpr aligned_size_t(size_t bytes) : value(bytes) {}
  constexpr operator size_t() const { return value; }
};

template <thread_scope scope>
struct barrier {
  static_assert(scope == thread_scope_block, "the emulator has cuda::barrier only for a block");

  void arrive_and_wait(KP_CALLER) const { __syncthreads(file, line); }
  __attribute__((unavailable("the emulator has only arrive_and_wait"))) int arrive(int = 1);
};

template <thread_scope scope>
void init(barrier<scope>* /*barrier*/, size_t threads) {
  assert(threads == blockDim.x * blockDim.y * blockDim.z &&
         "the emulator has cuda::barrier only for a whole block");
}

template <thread_scope scope>
KP_INLINE void memcpy_async(void* to, const void* from, size_t bytes, barrier<scope>& /*done*/) {
  memcpy(to, from, bytes);
}

}  // namespace cuda
