// The blocks of the two general kernels.
#pragma once

namespace stencil::general {

inline constexpr int block_threads = 256;

// With one cell a thread, only many threads can hide the wait for memory, so the compiler is told
// to leave registers for this many blocks. Turing holds no more than four.
#if __CUDA_ARCH__ == 750
inline constexpr int resident_blocks = 4;
#else
inline constexpr int resident_blocks = 6;
#endif

}  // namespace stencil::general
