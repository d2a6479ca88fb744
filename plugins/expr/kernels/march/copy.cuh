// cp.async: copies from global to shared memory that take no registers, and are awaited in groups.
#pragma once

#include "kernels/march/cells.cuh"

namespace expr::march {

/// A place in the block's dynamic shared memory. Pointers that are made from it by adding a
/// constant cost no instruction.
template <class T>
__forceinline__ T* shared_at(unsigned bytes) {
#ifdef KP_EMULATOR
  return reinterpret_cast<T*>(kp::dynamic_shared<char>() + bytes);
#else
  const auto base = static_cast<unsigned>(__cvta_generic_to_shared(kp::dynamic_shared<char>()));
  return static_cast<T*>(__cvta_shared_to_generic(unsigned(opaque(base + bytes))));
#endif
}

/// Before sm_80, and for a lone 16-bit cell, the copy is made at once, through a register.
template <int count, class T>
__forceinline__ void start_copy(T* to, const T* global) {
  constexpr int bytes = count * sizeof(T);
#if __CUDA_ARCH__ >= 800
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(global) : "memory");
    return;
  } else if constexpr (bytes >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(global), "n"(bytes)
                 : "memory");
    return;
  }
#endif
  using Word = decltype(word_of_size<bytes>());
  *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(global);
}

/// Makes a group of the copies that this thread has started since the last call.
__forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int groups_in_flight>
__forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(groups_in_flight) : "memory");
#endif
}

}  // namespace expr::march
