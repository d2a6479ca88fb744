// For .cu files and their launchers. A file listed under EMULATED is compiled a second time, by
// the host compiler, and then finds the emulator's stand-ins under the same names.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <kernelpipe/declare.hpp>

namespace kp {

struct Grid {
  dim3 blocks{};
  dim3 threads{};
  std::size_t shared_bytes = 0;  ///< what dynamic_shared() hands out
};

/// A one-dimensional grid's size, capped: the kernel loops over whatever lies beyond.
inline unsigned blocks_for(Int64 items, Int64 items_per_block) {
  return static_cast<unsigned>(std::clamp<Int64>(ceil_div(items, items_per_block), 1, 1 << 30));
}

}  // namespace kp

#ifdef KP_EMULATOR
#include <kp_emulator/launch.hpp>
#else
namespace kp {
inline namespace on_cuda {

/// The device that this copy of a .cu file is compiled for.
inline constexpr DeviceKind gpu = DeviceKind::cuda;

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string(doing) + ": " + cudaGetErrorString(status));
}

inline cudaStream_t stream_of(const Call& call) { return static_cast<cudaStream_t>(call.stream()); }

#ifdef __CUDACC__
/// Stands in for `extern __shared__`, which the emulator cannot imitate.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char kp_dynamic_shared[];
  return reinterpret_cast<T*>(kp_dynamic_shared);
}

/// Stands in for `kernel<<<...>>>(arguments...)`, on the call's stream and with errors checked.
template <class... Parameters, class... Arguments>
void launch(const Call& call, void (*kernel)(Parameters...), const Grid& grid,
            const Arguments&... arguments) {
  constexpr std::size_t without_opting_in = std::size_t{48} * 1024;
  if (grid.shared_bytes > without_opting_in) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(grid.shared_bytes)),
          "reserving shared memory");
  }
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, stream_of(call)>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}
#endif

/// Enqueues a copy between two buffers of the call.
inline void copy_bytes(const Call& call, void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(call)), "copying");
}

inline void zero_bytes(const Call& call, void* to, std::size_t bytes) {
  check(cudaMemsetAsync(to, 0, bytes, stream_of(call)), "clearing memory");
}

}  // namespace on_cuda
}  // namespace kp
#endif
