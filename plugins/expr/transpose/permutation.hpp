// A transpose, with the axes that stay together merged.
#pragma once

#include <kernelpipe/declare.hpp>

namespace expr::transpose {

using kp::Int64;

struct Permutation {
  int rank = 0;
  Int64 extents[KP_MAX_RANK]{};  ///< of the result
  Int64 strides[KP_MAX_RANK]{};  ///< how far each of the result's axes moves in the input
  Int64 size = 0;

  /// Whether it is the textbook's: one matrix, that 32 bits and one grid can index.
  bool is_of_a_matrix() const {
    return rank == 2 && size > 0 && size <= Int64{1} << 30 && extents[1] <= Int64{65'535} * 8;
  }
};

Permutation permutation_of(const kp::Problem& problem);

}  // namespace expr::transpose
