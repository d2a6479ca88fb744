// What kernels call, under nvcc, NVRTC and the emulator alike.
#pragma once

#ifdef KP_EMULATOR
#include <kp_emulator/hooks.hpp>
#endif

#if defined(__CUDACC__) || defined(KP_EMULATOR)
namespace kp {

/// `extern __shared__`, in a form that a template can use for several types.
template <class T>
__device__ T* dynamic_shared() {
#ifdef KP_EMULATOR
  return static_cast<T*>(emulator::dynamic_shared());
#else
  extern __shared__ __align__(16) unsigned char kp_dynamic_shared[];
  return reinterpret_cast<T*>(kp_dynamic_shared);
#endif
}

// Programmatic dependent launch (PDL), from Hopper on: a kernel is put in place while the one
// before it still runs, which hides its launch.

/// A kernel launched with `pdl` must call this before it touches global memory. It returns once
/// the previous kernel has finished and its writes are visible.
__device__ inline void wait_for_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && !defined(KP_EMULATOR)
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Once every block has called this or ended, the next kernel may start, if launched with `pdl`.
__device__ inline void let_next_kernel_start() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && !defined(KP_EMULATOR)
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace kp
#endif
