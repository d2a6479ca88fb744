// One product can take several short kernels. On Hopper each is put in place while the one before
// it still runs (programmatic dependent launch), which hides most of the gap between them.
#pragma once

#include <initializer_list>
#include <kernelpipe/cuda.hpp>

namespace matmul {

/// Returns once the previous kernel has finished and its writes are visible.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ == 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ inline void admit_next_kernel() {
#if __CUDA_ARCH__ == 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/// A chained kernel calls this before it touches global memory.
__device__ inline void join_chain() {
  await_previous_kernel();
  admit_next_kernel();
}

inline constexpr unsigned no_cluster = 0;

template <class... Parameters, class... Arguments>
void launch_chained(const kp::Call& call, void (*kernel)(Parameters...), const kp::Grid& grid,
                    unsigned cluster_blocks, const Arguments&... arguments) {
  // Code that the driver compiles from older PTX would not wait.
  bool built_for_hopper = false;
  for (const int architecture : {__CUDA_ARCH_LIST__}) built_for_hopper |= architecture == 900;
  cudaLaunchAttribute attributes[2]{};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {cluster_blocks, 1, 1};
  const bool chained = built_for_hopper && call.device().compute_capability == 90;
  const unsigned attribute_count = cluster_blocks != no_cluster ? 2 : chained ? 1 : 0;
  const cudaLaunchConfig_t config{grid.blocks,         grid.threads, grid.shared_bytes,
                                  kp::stream_of(call), attributes,   attribute_count};
  if (grid.shared_bytes > 48 * 1024) {
    kp::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   static_cast<int>(grid.shared_bytes)),
              "reserving shared memory");
  }
  kp::check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

}  // namespace matmul
