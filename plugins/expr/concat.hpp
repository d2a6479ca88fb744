// A concatenation as a matrix, in which each input has some of the columns.
#pragma once

#include <kernelpipe/declare.hpp>

#include "language/program.hpp"

namespace expr {

struct Concatenation {
  /// Refuses inputs that do not fit together.
  explicit Concatenation(const kp::Problem& problem);

  Int64 width() const { return starts.back(); }

  kp::TensorType result;
  Int64 rows = 1;
  std::vector<Int64> starts{0};  ///< each input's first column, and then the width
};

}  // namespace expr
