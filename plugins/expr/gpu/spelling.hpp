// How types and nodes are written in CUDA source.
#pragma once

#include "../language/program.hpp"

namespace expr::gpu {

const char* type_name(DType dtype);
std::string boundary_name(Boundary boundary);
/// The node's `bits`, as a value of its dtype.
std::string literal(const Node& node);

/// For a node that depends only on its arguments, which are given as they are written.
std::string spell(const Node& node, const std::vector<std::string>& arguments);

}  // namespace expr::gpu
