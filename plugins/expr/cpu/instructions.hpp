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

/// The running totals of one node.
struct Accumulator {
  void (*clear)(void* totals, Int64 count);
  /// totals[i] takes values[i].
  void (*take_each)(void* totals, const void* values, Int64 count);
  /// The one total takes every value.
  void (*take_all)(void* total, const void* values, Int64 count);
};

Accumulator accumulator_for(const Node& node);

}  // namespace expr::cpu
