// Stands in for CUDA's header when the host compiler builds a .cu file for the emulator.
#pragma once

#include <kp_emulator/hooks.hpp>

// Some programs look for these to learn which of CUDA's headers they have.
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define CUDART_VERSION 13000
#define CUDART_CB

// These outlive the preprocessor, for rewrite.hpp to find.
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__

#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __builtin_assume(...) static_cast<void>(0)
#define __align__(bytes) __attribute__((aligned(bytes)))

#include <kp_emulator/atomics.hpp>
#include <kp_emulator/cache_hints.hpp>
#include <kp_emulator/chevrons.hpp>
#include <kp_emulator/device.hpp>
#include <kp_emulator/integers.hpp>
#include <kp_emulator/math.hpp>
#include <kp_emulator/memory.hpp>
#include <kp_emulator/streams.hpp>
#include <kp_emulator/threads.hpp>
#include <kp_emulator/vectors.hpp>
