// Compiling a kernel of ../kernels with its generated header, and launching it.
#pragma once

#include <kernelpipe/jit.hpp>

namespace expr::gpu {

/// The kernel `name` of kernels/name.cu.
kp::JitKernel compile(const kp_device& device, const std::string& name, std::string generated);

/// A generated Tensors struct: the call's inputs, then its outputs.
std::vector<void*> tensors_of(const kp::Call& call);

enum class Start : std::uint8_t {
  early,     ///< while the kernel before it still runs, where the GPU can
  together,  ///< with every block resident at once
};

void launch(const kp::Call& call, const kp::JitKernel& kernel, kp::Int64 blocks, Start start,
            std::vector<void*> arguments);

}  // namespace expr::gpu
