#include "device/cuda/kernel_use.hpp"

#include <cuda.h>

#include <algorithm>

#include "base/symbols.hpp"

namespace kp::host::cuda {
namespace {

constexpr const char* describing = "describing a kernel";

// Each plugin has a runtime of its own, so only the driver knows all kernels. Linking it would keep
// the program from starting on a machine without one.
template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12040, cudaEnableDefault), describing);
  if (function == nullptr || reinterpret_cast<Function*>(function)(arguments...) != CUDA_SUCCESS)
    fail(std::string(describing) + ": " + name + " failed");
}
#define DRIVER(function, ...) call_driver<decltype(function)>(#function, __VA_ARGS__)

KernelUse use_of(cudaGraphNode_t node) {
  CUDA_KERNEL_NODE_PARAMS launch{};
  DRIVER(cuGraphKernelNodeGetParams, node, &launch);
  if (launch.func == nullptr) DRIVER(cuKernelGetFunction, &launch.func, launch.kern);
  const auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    DRIVER(cuFuncGetAttribute, &value, which, launch.func);
    return value;
  };
  const char* name = nullptr;
  DRIVER(cuFuncGetName, &name, launch.func);

  const auto threads = static_cast<int>(launch.blockDimX * launch.blockDimY * launch.blockDimZ);
  int blocks = 0;
  DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, launch.func, threads,
         launch.sharedMemBytes);
  int device = 0;
  int most_threads = 0;
  check(cudaGetDevice(&device), describing);
  check(cudaDeviceGetAttribute(&most_threads, cudaDevAttrMaxThreadsPerMultiProcessor, device),
        describing);
  return {.name = short_name(name),
          .registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
          .shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) +
                          static_cast<int>(launch.sharedMemBytes),
          .threads = threads,
          .occupancy = static_cast<double>(blocks * round_up(threads, 32)) / most_threads};
}
#undef DRIVER

}  // namespace

std::vector<KernelUse> kernels_in(cudaGraph_t graph) {
  std::size_t count = 0;
  check(cudaGraphGetNodes(graph, nullptr, &count), describing);
  std::vector<cudaGraphNode_t> nodes(count);
  if (count > 0) check(cudaGraphGetNodes(graph, nodes.data(), &count), describing);
  std::vector<KernelUse> kernels;
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type{};
    check(cudaGraphNodeGetType(node, &type), describing);
    if (type != cudaGraphNodeTypeKernel) continue;
    KernelUse use = use_of(node);
    if (std::ranges::count(kernels, use) == 0) kernels.push_back(std::move(use));
  }
  return kernels;
}

}  // namespace kp::host::cuda
