// Stands in for CUDA's header when the host compiler builds a .cu file for the emulator. It has
// the language of kernels, and none of the runtime's functions.
#pragma once

#include <kp_emulator/hooks.hpp>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __builtin_assume(...) static_cast<void>(0)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local __align__(KP_EMULATOR_SHARED_ALIGNMENT)

#include <kp_emulator/atomics.hpp>
#include <kp_emulator/cache_hints.hpp>
#include <kp_emulator/math.hpp>
#include <kp_emulator/threads.hpp>
#include <kp_emulator/vectors.hpp>
