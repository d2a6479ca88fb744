// For .cu files and their launchers. A file listed under EMULATED is compiled a second time, by
// the host compiler, and then finds the emulator's stand-ins under the same names.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <kernelpipe/declare.hpp>
#include <kernelpipe/kernel.hpp>

namespace kp {

struct Grid {
  dim3 blocks{};
  dim3 threads{};
  std::size_t shared_bytes = 0;  ///< what dynamic_shared() hands out
  /// Programmatic dependent launch: the kernel calls wait_for_previous_kernel(), so it may start
  /// early. Where the GPU or the kernel's build has no such wait, the launch is an ordinary one.
  bool pdl = false;
  unsigned cluster_blocks = 0;  ///< along x, from Hopper on; 0 for no clusters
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

/// As enqueue(), for a kernel that has its shared memory reserved, and that waits if `pdl` is set.
inline void enqueue_ready(cudaStream_t stream, const void* kernel, const Grid& grid,
                          void* const* arguments) {
  cudaLaunchAttribute attributes[2]{};
  unsigned count = 0;
  if (grid.pdl) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (grid.cluster_blocks > 0) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {grid.cluster_blocks, 1, 1};
  }
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.shared_bytes,
                                  stream,      attributes,   count};
  check(cudaLaunchKernelExC(&config, kernel, const_cast<void**>(arguments)), "launching a kernel");
}

inline cudaFuncAttributes attributes_of(const void* kernel) {
  cudaFuncAttributes built{};
  check(cudaFuncGetAttributes(&built, kernel), "loading a kernel");
  return built;
}

/// The kernel decides, not the GPU: a new GPU may be running PTX that was built with no wait.
/// Asking takes as long as a launch, so recent answers are kept.
inline bool was_built_to_wait(const void* kernel) {
  struct Answer {
    const void* kernel;
    int device;
    bool waits;
  };
  constexpr std::size_t kept = 61;
  thread_local Answer answers[kept]{};
  int device = 0;
  check(cudaGetDevice(&device), "loading a kernel");
  Answer& answer = answers[reinterpret_cast<std::uintptr_t>(kernel) % kept];
  if (answer.kernel != kernel || answer.device != device)
    answer = {kernel, device, attributes_of(kernel).ptxVersion >= 90};
  return answer.waits;
}

/// Launches a kernel of any origin. `arguments` points to each of its parameters.
inline void enqueue(cudaStream_t stream, const void* kernel, const Grid& grid,
                    void* const* arguments) {
  constexpr int without_opting_in = 48 * 1024;
  const auto bytes = static_cast<int>(grid.shared_bytes);
  if ((bytes > without_opting_in || (grid.pdl && bytes > 0)) &&
      bytes > attributes_of(kernel).maxDynamicSharedSizeBytes) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
          "reserving shared memory");
  }
  Grid allowed = grid;
  allowed.pdl = grid.pdl && was_built_to_wait(kernel);
  enqueue_ready(stream, kernel, allowed, arguments);
}

#ifdef __CUDACC__
/// Stands in for `kernel<<<...>>>(arguments...)`, on the call's stream and with errors checked.
template <class... Parameters, class... Arguments>
void launch(const Call& call, void (*kernel)(Parameters...), const Grid& grid,
            const Arguments&... arguments) {
  [&](const Parameters&... converted) {
    const void* const pointers[]{static_cast<const void*>(&converted)..., nullptr};
    enqueue(stream_of(call), reinterpret_cast<const void*>(kernel), grid,
            const_cast<void* const*>(pointers));
  }(arguments...);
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
