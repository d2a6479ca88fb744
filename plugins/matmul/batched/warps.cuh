// Batches of small products on the tensor cores: a warp multiplies one tile at a time, with mma.
// 16-bit floats are summed in float32, and float32 is widened to float64.
//
// mma only needs a and b to agree on which k a register stands for, and the sums to be told which
// line. So each lane takes the neighbours that load in packets, and whose sums store in packets.
#pragma once

#include "batched/fragments.cuh"
#ifndef KP_EMULATOR
#include "ampere/ptx.cuh"
#endif

namespace matmul {

using Operand = std::conditional_t<kp::is_16_bit<Element>, Element, double>;
using Accumulator = kp::Compute<Operand>;
constexpr int per_mma = kp::is_16_bit<Element> ? 4 : 2;  // of k, from each lane

// Eight groups of four lanes share a tile's lines, and the four of a group share its k.
constexpr int run_for(int lines) { return std::min(lines / 8, packet_lanes / 2); }
using Rows = RowsOfA<tile.rows / 8, shape.a.column == 1 ? 1 : run_for(tile.rows), 8>;
using Columns = ColumnsOfB<tile.columns / 8, run_for(tile.columns), 8>;
using Sums = Accumulator[Rows::count / 2][Columns::count][4];

/// sums += a b for 16 rows and 8 columns. A lane brings the rows and the column of its group, and
/// keeps the sums of those rows with the columns of groups 2 * member and 2 * member + 1.
__device__ inline void mma(Accumulator (&sums)[4], const Operand (&upper)[per_mma],
                           const Operand (&lower)[per_mma], const Operand (&b)[per_mma]) {
#ifdef KP_EMULATOR
  const int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  for (int term = 0; term < 4 * per_mma; ++term) {
    const auto from = [&](const Operand* values, int of_group) {
      return __shfl_sync(~0U, kp::cast<Accumulator>(values[term % per_mma]),
                         of_group * 4 + term / per_mma);
    };
    const Accumulator rows[] = {from(upper, group), from(lower, group)};
    const Accumulator columns[] = {from(b, 2 * member), from(b, 2 * member + 1)};
    for (int i = 0; i < 4; ++i) sums[i] += rows[i / 2] * columns[i % 2];
  }
#else
  ptx::mma(sums, upper, lower, b);
#endif
}

__device__ inline void accumulate(Sums& sums, const Fragment<Rows>& a, const Fragment<Columns>& b) {
#pragma unroll
  for (int first = 0; first < tile.depth; first += per_mma) {
    Operand rows[Rows::count][per_mma];
    Operand columns[Columns::count][per_mma];
#pragma unroll
    for (int d = 0; d < per_mma; ++d) {
#pragma unroll
      for (int i = 0; i < Rows::count; ++i) rows[i][d] = a.values[i][first + d];
#pragma unroll
      for (int j = 0; j < Columns::count; ++j) columns[j][d] = b.values[j][first + d];
    }
#pragma unroll
    for (int j = 0; j < Columns::count; ++j) {
#pragma unroll
      for (int i = 0; i < Rows::count; i += 2)
        mma(sums[i / 2][j], rows[i], rows[i + 1], columns[j]);
    }
  }
}

/// A block's warps lie one above the other, and so find each other's columns of b in the cache.
extern "C" __global__ void __launch_bounds__(warp_tile_threads, tile.resident_blocks)
    multiply_warp_tiles(const __grid_constant__ Operands<Element> operands,
                        const __grid_constant__ GroupTensors tensors) {
  constexpr int span = tile.sweep * tile.columns;
  constexpr unsigned down = kp::ceil_div(m, tile.rows);
  constexpr unsigned across = kp::ceil_div(n, span);
  const unsigned task = blockIdx.x * (warp_tile_threads / 32) + threadIdx.x / 32;
  const unsigned batch = task / (down * across);
  const int group = threadIdx.x % 32 / 4;
  const int member = threadIdx.x % 4;
  const int row = task % down * tile.rows + group * Rows::run;
  const int first_column = task / down % across * span;
  join_chain();
  if (batch >= shape.batches) return;
  const Element* const a = operands.a_data + shape.offset(shape.a, batch);
  const Element* const b = operands.b_data + shape.offset(shape.b, batch);
  const Output<Element> output(operands.out, tensors);

#pragma unroll 1
  for (int column = first_column; column < min(first_column + span, n); column += tile.columns) {
    constexpr int step = tile.in_flight * 4 * tile.depth;
    Sums sums{};
#pragma unroll 1
    for (int first_k = 0; first_k < k; first_k += step) {
      Fragment<Rows> from_a[tile.in_flight];
      Fragment<Columns> from_b[tile.in_flight];
#pragma unroll
      for (int i = 0; i < tile.in_flight; ++i) {
        const int own_k = first_k + (i * 4 + member) * tile.depth;
        from_a[i].load<k % step != 0>(a, row, own_k);
        from_b[i].load<k % step != 0>(b, column + group * Columns::run, own_k);
      }
#pragma unroll
      for (int i = 0; i < tile.in_flight; ++i) accumulate(sums, from_a[i], from_b[i]);
    }

    // The runs of two neighbouring groups make one of twice the length.
    constexpr int run = Columns::run;
#pragma unroll
    for (int j = 0; j < Columns::count; j += run) {
      write_runs<Rows, 2 * run, Columns::is_ragged>(
          operands, output, batch, row, column + Columns::offset(j) + member * 2 * run,
          [&](int i, int p) {
            return static_cast<Sum>(sums[i / 2][j + p % run][i % 2 * 2 + p / run]);
          });
    }
  }
}

}  // namespace matmul

using matmul::multiply_warp_tiles;
