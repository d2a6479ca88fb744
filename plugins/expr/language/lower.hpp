// From formulas to one program. A lone `map` or `reduce` is a group of one.
#pragma once

#include "formula.hpp"

namespace expr {

struct Member {
  Formula formula;
  std::vector<std::size_t> operands;  ///< a value of the group for each of the formula's inputs
  Shape domain;                       ///< where the formula is evaluated, before any reduction
  Shape shape;                        ///< of the result
  std::optional<DType> dtype;         ///< of the result; by default, what the language says
};

/// Its values are numbered: first the inputs, then the result of each member.
struct Group {
  std::vector<kp::TensorType> inputs{};
  std::vector<Member> members{};
  std::vector<std::size_t> outputs{};
};

/// A member's result is computed wherever it is read, at a neighbour or through a view too. Refuses
/// a group that does not fit one domain, with one set of reduced axes.
Program lower(const Group& group);

/// For one output and no reduction. The domain keeps its axes: the program is not normalised.
Program lower_as_written(const Group& group);

}  // namespace expr
