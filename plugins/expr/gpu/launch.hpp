// Launches one of the kernels in ../kernels.
#pragma once

#include <kernelpipe/jit.hpp>

namespace expr::gpu {

/// A kernel's first parameter is a struct of pointers to the inputs and then the outputs.
template <class... Arguments>
void launch(const kp::Call& call, const kp::JitKernel& kernel, kp::JitGrid grid,
            Arguments... rest) {
  std::vector<const void*> tensors(call.input_count() + call.output_count());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = i < call.input_count() ? call.in<void>(i) : call.out<void>(i - call.input_count());
  }
  std::array arguments{static_cast<void*>(tensors.data()), static_cast<void*>(&rest)...};
  grid.pdl = true;
  kernel.launch_packed(call, grid, arguments.data());
}

}  // namespace expr::gpu
