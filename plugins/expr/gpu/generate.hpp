// A program as CUDA source. Everything comes from its nodes; no text of the user's is in it.
#pragma once

#include "tiling.hpp"

namespace expr::gpu {

/// `struct Body`, with what the kernels in ../kernels ask of it. Its Tensors are pointers to
/// the inputs and then to the outputs.
std::string generate_body(const Program& program, const Tiling& tiling);

/// `struct Layout`, for a program that is one strided load.
std::string generate_layout(const Program& program, const Tiling& tiling);

}  // namespace expr::gpu
