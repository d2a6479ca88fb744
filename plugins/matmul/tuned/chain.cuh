// One product can take several short kernels, which PDL chains together.
#pragma once

#include <kernelpipe/kernel.hpp>

namespace matmul {

/// A kernel launched with `pdl` calls this before it touches global memory.
__device__ inline void join_chain() {
  kp::wait_for_previous_kernel();
  kp::let_next_kernel_start();
}

}  // namespace matmul
