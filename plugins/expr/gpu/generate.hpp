// A program as CUDA source. Everything comes from its nodes; no text of the user's is in it.
#pragma once

#include "../language/program.hpp"

namespace expr::gpu {

/// Members of the generated struct that tell a kernel how to share out the work.
using Constants = std::vector<std::pair<std::string, Int64>>;

/// `struct Body`, with what the kernels in ../kernels ask of it. Its Tensors are pointers to
/// the inputs and then to the outputs.
std::string generate_body(const Program& program, const Constants& constants);

/// `struct Layout`, for a program that is one strided load.
std::string generate_layout(const Program& program, const Constants& constants);

}  // namespace expr::gpu
