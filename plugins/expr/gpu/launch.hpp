// Compiling a kernel of ../kernels with its generated header, and launching it.
#pragma once

#include <kernelpipe/jit.hpp>

namespace expr::gpu {

/// The kernel `name` of kernels/name.cu.
kp::JitKernel compile(const kp_device& device, const std::string& name, std::string generated);

enum class Start : std::uint8_t {
  early,     ///< while the kernel before it still runs, where the GPU can
  together,  ///< with every block resident at once
};

/// The kernel's first parameter is a struct of pointers to the call's inputs and then its outputs.
/// `arguments` has the addresses of the others.
void launch_with(const kp::Call& call, const kp::JitKernel& kernel, kp::Int64 blocks, Start start,
                 std::vector<void*> arguments);

template <class... Arguments>
void launch(const kp::Call& call, const kp::JitKernel& kernel, kp::Int64 blocks, Start start,
            Arguments... arguments) {
  launch_with(call, kernel, blocks, start, {static_cast<void*>(&arguments)...});
}

}  // namespace expr::gpu
