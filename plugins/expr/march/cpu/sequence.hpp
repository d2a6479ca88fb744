// Additions, subtractions and multiplications, each of the last one's result. Run as one
// instruction, they keep that result in vector registers.
#pragma once

#include "../../language/program.hpp"

namespace expr::march::cpu {

struct Operand {
  Id id = 0;
  bool is_uniform = false;  ///< then its first few cells serve for the whole row
};

struct Link {
  enum class Op : std::uint8_t { add, subtract, subtract_from, multiply } op;
  Operand operand;
};

struct Sequence {
  Operand first{};
  std::vector<Link> links{};
};

/// `values` has the cells of each node. The result overlaps none of them.
using SequenceRunner = void (*)(const Sequence&, const void* const* values, void* result,
                                Int64 count);

SequenceRunner runner_for(DType dtype);

}  // namespace expr::march::cpu
