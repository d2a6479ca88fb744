// Where the elements of a caller's array lie, when that is not in row-major order.
#pragma once

#include <kernelpipe/abi.h>

#include <kernelpipe/scalar.hpp>

namespace kp::host {

struct Strided {
  std::size_t element_bytes = 0;
  Int64 size = 1;
  int rank = 0;
  Int64 shape[KP_MAX_RANK] = {};
  Int64 strides[KP_MAX_RANK] = {};  ///< in elements; they may be zero or negative

  KP_HOST_DEVICE Int64 offset_of(Int64 index) const {
    Int64 offset = 0;
    for (int axis = rank - 1; axis >= 0; index /= shape[axis--])
      offset += index % shape[axis] * strides[axis];
    return offset;
  }

  /// Calls `visitor` with an integer of the elements' size.
  template <class Visitor>
  void visit_word(const Visitor& visitor) const {
    element_bytes == 2   ? visitor(short{})
    : element_bytes == 4 ? visitor(Int32{})
                         : visitor(Int64{});
  }
};

}  // namespace kp::host
