// Registers, spills and occupancy of the kernels in a graph, whoever compiled them.
#pragma once

#include "device/cuda/handles.hpp"
#include "device/device.hpp"

namespace kp::host::cuda {

std::vector<KernelUse> kernels_in(cudaGraph_t graph);

}  // namespace kp::host::cuda
