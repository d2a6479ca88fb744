// Any order of any axes, for the steps that naive.cu and shared.cu leave: one thread an element.
#pragma once

#include <kernelpipe/cuda.hpp>

#include "transpose/permutation.hpp"

namespace expr::transpose {
namespace {

template <class T>
__global__ void gather(const __grid_constant__ Permutation order, const T* in, T* out) {
  const Int64 grid_threads = Int64{gridDim.x} * blockDim.x;
  for (Int64 to = Int64{blockIdx.x} * blockDim.x + threadIdx.x; to < order.size;
       to += grid_threads) {
    Int64 from = 0, rest = to;
    for (int axis = order.rank - 1; axis >= 0; --axis) {
      from += rest % order.extents[axis] * order.strides[axis];
      rest /= order.extents[axis];
    }
    out[to] = in[from];
  }
}

/// Calls `on_matrix(in, out, rows, columns)` if the step transposes a matrix, and gathers if not.
template <class OnMatrix>
kp::Launcher launcher_of(const kp::Problem& problem, OnMatrix on_matrix) {
  return [on_matrix, order = permutation_of(problem)](const kp::Call& call) {
    kp::visit(call.input(0).dtype, [&]<class T>(T) {
      if (order.is_of_a_matrix()) {
        on_matrix(call, call.in<T>(0), call.out<T>(), static_cast<int>(order.extents[1]),
                  static_cast<int>(order.extents[0]));
      } else {
        kp::launch(call, gather<T>, {kp::blocks_for(order.size, 256), 256}, order, call.in<T>(0),
                   call.out<T>());
      }
    });
  };
}

}  // namespace
}  // namespace expr::transpose
