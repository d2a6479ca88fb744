// The one device, as the runtime describes it: a small GPU with Turing's limits.
#pragma once

#include <kp_emulator/errors.hpp>
#include <kp_emulator/hooks.hpp>

// The emulator is a Turing, unless told otherwise.
#ifndef KP_EMULATOR_ARCH
#define KP_EMULATOR_ARCH 750
#endif

struct cudaDeviceProp {
  char name[256] = "kernelpipe's emulator";
  int major = KP_EMULATOR_ARCH / 100, minor = KP_EMULATOR_ARCH / 10 % 10;
  int multiProcessorCount = 2, warpSize = 32;
  int maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 1024,
      maxBlocksPerMultiProcessor = 16;
  int maxThreadsDim[3] = {1024, 1024, 64}, maxGridSize[3] = {0x7fffffff, 65535, 65535};
  int regsPerBlock = 65536, regsPerMultiprocessor = 65536;
  size_t sharedMemPerBlock = 48UL << 10, sharedMemPerBlockOptin = KP_EMULATOR_DYNAMIC_BYTES;
  size_t sharedMemPerMultiprocessor = 228UL << 10, reservedSharedMemPerBlock = 0;
  size_t totalGlobalMem = 4UL << 30, totalConstMem = 64UL << 10, memPitch = 0x7fffffff,
         textureAlignment = 512;
  int l2CacheSize = 256 << 10, persistingL2CacheMaxSize = 0, memoryBusWidth = 64;
  int clockRate = 1000, memoryClockRate = 1000;  // in kHz, as clock() ticks
  int canMapHostMemory = 1, managedMemory = 1, concurrentManagedAccess = 1, unifiedAddressing = 1;
  int deviceOverlap = 1, asyncEngineCount = 2, concurrentKernels = 1, streamPrioritiesSupported = 0;
  int cooperativeLaunch = 0, pageableMemoryAccess = 0, integrated = 0, isMultiGpuBoard = 0;
  int computeMode = 0, ECCEnabled = 0, tccDriver = 0, kernelExecTimeoutEnabled = 0;
  int pciBusID = 0, pciDeviceID = 0, pciDomainID = 0;
};

#define KP_ATTRIBUTES(KP_ENTRY)                                          \
  KP_ENTRY(AsyncEngineCount, asyncEngineCount)                           \
  KP_ENTRY(CanMapHostMemory, canMapHostMemory)                           \
  KP_ENTRY(ClockRate, clockRate)                                         \
  KP_ENTRY(ComputeCapabilityMajor, major)                                \
  KP_ENTRY(ComputeCapabilityMinor, minor)                                \
  KP_ENTRY(ComputeMode, computeMode)                                     \
  KP_ENTRY(ConcurrentKernels, concurrentKernels)                         \
  KP_ENTRY(ConcurrentManagedAccess, concurrentManagedAccess)             \
  KP_ENTRY(CooperativeLaunch, cooperativeLaunch)                         \
  KP_ENTRY(GlobalMemoryBusWidth, memoryBusWidth)                         \
  KP_ENTRY(GpuOverlap, deviceOverlap)                                    \
  KP_ENTRY(Integrated, integrated)                                       \
  KP_ENTRY(KernelExecTimeout, kernelExecTimeoutEnabled)                  \
  KP_ENTRY(L2CacheSize, l2CacheSize)                                     \
  KP_ENTRY(ManagedMemory, managedMemory)                                 \
  KP_ENTRY(MaxBlockDimX, maxThreadsDim[0])                               \
  KP_ENTRY(MaxBlockDimY, maxThreadsDim[1])                               \
  KP_ENTRY(MaxBlockDimZ, maxThreadsDim[2])                               \
  KP_ENTRY(MaxGridDimX, maxGridSize[0])                                  \
  KP_ENTRY(MaxGridDimY, maxGridSize[1])                                  \
  KP_ENTRY(MaxGridDimZ, maxGridSize[2])                                  \
  KP_ENTRY(MaxRegistersPerBlock, regsPerBlock)                           \
  KP_ENTRY(MaxSharedMemoryPerBlock, sharedMemPerBlock)                   \
  KP_ENTRY(MaxSharedMemoryPerBlockOptin, sharedMemPerBlockOptin)         \
  KP_ENTRY(MaxSharedMemoryPerMultiprocessor, sharedMemPerMultiprocessor) \
  KP_ENTRY(MaxThreadsPerBlock, maxThreadsPerBlock)                       \
  KP_ENTRY(MaxThreadsPerMultiProcessor, maxThreadsPerMultiProcessor)     \
  KP_ENTRY(MemoryClockRate, memoryClockRate)                             \
  KP_ENTRY(MultiProcessorCount, multiProcessorCount)                     \
  KP_ENTRY(WarpSize, warpSize)
#define KP_ENUMERATOR(name, member) cudaDevAttr##name,
#define KP_VALUE(name, member) static_cast<int>(properties.member),

enum cudaDeviceAttr { KP_ATTRIBUTES(KP_ENUMERATOR) };
enum cudaComputeMode {
  cudaComputeModeDefault,
  cudaComputeModeExclusive,
  cudaComputeModeProhibited,
  cudaComputeModeExclusiveProcess
};
enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize };
enum cudaFuncCache {
  cudaFuncCachePreferNone,
  cudaFuncCachePreferShared,
  cudaFuncCachePreferL1,
  cudaFuncCachePreferEqual
};
enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaFuncAttributePreferredSharedMemoryCarveout
};
enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1,
  cudaSharedmemCarveoutMaxL1,
  cudaSharedmemCarveoutMaxShared = 100
};

#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceBlockingSync 4
#define cudaDeviceMapHost 8

namespace kp::emulator {
/// The most that any kernel has opted in to.
inline size_t dynamic_shared_limit = 48UL << 10;
}  // namespace kp::emulator

inline cudaError_t cudaSetDevice(int device) {
  return kp::emulator::noted(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}
inline cudaError_t cudaGetDevice(int* device) { return kp::emulator::give(device, 0); }
inline cudaError_t cudaGetDeviceCount(int* count) { return kp::emulator::give(count, 1); }
inline cudaError_t cudaDriverGetVersion(int* version) {
  return kp::emulator::give(version, CUDART_VERSION);
}
inline cudaError_t cudaRuntimeGetVersion(int* version) {
  return kp::emulator::give(version, CUDART_VERSION);
}
inline cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) {
  return kp::emulator::give(can, 0);
}
inline cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) {
  return kp::emulator::noted(cudaErrorInvalidDevice);
}
inline cudaError_t cudaDeviceDisablePeerAccess(int) {
  return kp::emulator::noted(cudaErrorInvalidDevice);
}

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return device == 0 ? kp::emulator::give(properties, cudaDeviceProp{}) : cudaSetDevice(device);
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  constexpr cudaDeviceProp properties{};
  constexpr int values[]{KP_ATTRIBUTES(KP_VALUE)};
  return device == 0 ? kp::emulator::give(value, values[attribute]) : cudaSetDevice(device);
}

#undef KP_ATTRIBUTES
#undef KP_ENUMERATOR
#undef KP_VALUE

inline cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = cudaDeviceProp{}.totalGlobalMem;
  return cudaSuccess;
}

inline cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = *greatest = 0;
  return cudaSuccess;
}

// These tune what the emulator does not have.
inline cudaError_t cudaDeviceReset() { return cudaSuccess; }
inline cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
template <class Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel*, cudaFuncCache) {
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* /*kernel*/, cudaFuncAttribute attribute, int value) {
  using namespace kp::emulator;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  const auto bytes = static_cast<size_t>(value);
  if (bytes > dynamic_shared_limit && bytes <= KP_EMULATOR_DYNAMIC_BYTES)
    dynamic_shared_limit = bytes;
  return valid_if(bytes <= KP_EMULATOR_DYNAMIC_BYTES);
}

// By threads alone: the emulator does not know a kernel's registers.
template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel /*kernel*/,
                                                          int threads, size_t /*shared_bytes*/) {
  if (threads <= 0) return kp::emulator::valid_if(false);
  return kp::emulator::give(blocks, threads < 64 ? 16 : 1024 / threads);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel kernel,
                                               size_t shared_bytes = 0, int most_threads = 0) {
  *threads = most_threads > 0 && most_threads < 1024 ? most_threads : 1024;
  const cudaError_t error =
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, *threads, shared_bytes);
  *blocks *= cudaDeviceProp{}.multiProcessorCount;
  return error;
}
