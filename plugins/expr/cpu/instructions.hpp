// A program as instructions over blocks of elements, short enough to stay in the first cache.
#pragma once

#include <kernelpipe/abi.h>

#include "../language/program.hpp"

namespace expr::cpu {

inline constexpr Int64 block_length = 512;
inline constexpr std::size_t register_bytes = block_length * sizeof(double);

using Coordinates = std::array<Int64, KP_MAX_RANK>;

/// Consecutive elements of the domain, and where the values of each node for them lie.
struct Block {
  const Program* program;
  const kp_problem* problem;
  const void** values;
  Int64 count = 0;
  Coordinates first{};
};

/// Computes a node for the block, into `scratch` unless the values already lie in an input.
using Instruction = const void* (*)(const Node& node, const Block& block, void* scratch);

Instruction instruction_for(const Program& program, const Node& node);

/// Writes one value `count` times.
void repeat(DType dtype, const void* value, Int64 count, void* to);

}  // namespace expr::cpu
