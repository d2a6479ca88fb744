// Batches of tiny products, in any dtype and on any GPU: a thread sums one patch of one result.
// Neighbouring threads take neighbouring patches, so a warp reads and writes one stretch of memory.
#pragma once

#include "batched/fragments.cuh"

namespace matmul {

using Rows = RowsOfA<tile.rows, tile.rows, 1>;
using Columns = ColumnsOfB<tile.columns, tile.columns, 1>;

extern "C" __global__ void __launch_bounds__(patch_threads)
    multiply_patches(const __grid_constant__ Operands<Element> operands,
                     const __grid_constant__ GroupTensors tensors) {
  constexpr unsigned down = kp::ceil_div(m, tile.rows);
  constexpr unsigned across = kp::ceil_div(n, tile.columns);
  const unsigned patch = blockIdx.x * patch_threads + threadIdx.x;
  const unsigned batch = patch / (down * across);
  const int row = patch / across % down * tile.rows;
  const int column = patch % across * tile.columns;
  join_chain();
  if (batch >= shape.batches) return;
  const Element* const a = operands.a_data + shape.offset(shape.a, batch);
  const Element* const b = operands.b_data + shape.offset(shape.b, batch);

  constexpr int in_flight = tile.in_flight;
  Sum sums[Rows::count][Columns::count]{};
#pragma unroll in_flight
  for (int first_k = 0; first_k < k; first_k += tile.depth) {
    Fragment<Rows> from_a;
    Fragment<Columns> from_b;
    from_a.load<k % tile.depth != 0>(a, row, first_k);
    from_b.load<k % tile.depth != 0>(b, column, first_k);
#pragma unroll
    for (int d = 0; d < tile.depth; ++d) {
#pragma unroll
      for (int i = 0; i < Rows::count; ++i) {
#pragma unroll
        for (int j = 0; j < Columns::count; ++j) {
          sums[i][j] = multiply_add(kp::cast<Sum>(from_a.values[i][d]),
                                    kp::cast<Sum>(from_b.values[j][d]), sums[i][j]);
        }
      }
    }
  }
  write_runs<Rows, Columns::count, Columns::is_ragged>(operands, {operands.out, tensors}, batch,
                                                       row, column,
                                                       [&](int i, int j) { return sums[i][j]; });
}

}  // namespace matmul

using matmul::multiply_patches;
