// What the two kernels for batches of small products share. Such products reuse too little to repay
// shared memory and its barriers, so each thread loads what it needs straight into registers, and
// the L1 cache serves its neighbours. The kernels are compiled for one shape: launch.cpp defines
// Element, `shape`, `tile` and `has_c`, and tests that cannot fail for it vanish.
#pragma once

#include "tuned/chain.cuh"
#include "tuned/output.cuh"

namespace matmul {

using Sum = kp::Compute<Element>;

constexpr int m = shape.m;
constexpr int n = shape.n;
constexpr int k = shape.k;
constexpr int packet_lanes = 16 / sizeof(Element);

/// The widest packet that divides both a thread's run and a tensor's rows.
constexpr int lanes_for(int run, int extent) {
  const int lanes = std::min(run & -run, packet_lanes);
  return extent % lanes == 0 ? lanes : lanes_for(lanes / 2, extent);
}

/// A thread's rows of a or columns of b: runs of neighbours, which `sharers` threads take in turn.
template <int count_, int run_, int sharers, int extent_, int line_stride_, int k_stride_>
struct Lines {
  static constexpr int count = count_;
  static constexpr int run = run_;
  static constexpr int extent = extent_;
  static constexpr int line_stride = line_stride_;
  static constexpr int k_stride = k_stride_;
  static constexpr bool is_ragged = extent % (count * sharers) != 0;

  static constexpr int offset(int i) { return i / run * run * sharers + i % run; }
};

template <int count, int run, int sharers>
using RowsOfA = Lines<count, run, sharers, m, shape.a.row, shape.a.column>;
template <int count, int run, int sharers>
using ColumnsOfB = Lines<count, run, sharers, n, shape.b.column, shape.b.row>;

/// A thread's lines by `tile.depth` neighbours along k, loaded in packets whichever way they lie.
template <class Own>
struct Fragment {
  static constexpr int depth = tile.depth;
  Element values[Own::count][depth];

  /// Past the end of k it holds zeros. A line past the edge repeats another, and is never stored.
  template <bool may_overrun>
  __device__ void load(const Element* matrix, int first_line, int first_k) {
    constexpr bool along_k = Own::k_stride == 1;
    constexpr int lanes = along_k ? lanes_for(depth, k) : lanes_for(Own::run, Own::extent);
    constexpr int lines_at_once = along_k ? 1 : lanes;
#pragma unroll
    for (int i = 0; i < Own::count; i += lines_at_once) {
      int line = first_line + Own::offset(i);
      if (Own::is_ragged) line = min(line, Own::extent - lines_at_once);
#pragma unroll
      for (int j = 0; j < depth; j += lanes / lines_at_once) {
        Packet<Element, lanes> packet{};
        if (!may_overrun || first_k + j < k)
          packet = packet.load(matrix + (line * Own::line_stride + (first_k + j) * Own::k_stride));
#pragma unroll
        for (int lane = 0; lane < lanes; ++lane)
          values[along_k ? i : i + lane][along_k ? j + lane : j] = packet.values[lane];
      }
    }
  }
};

/// Finishes and writes `run` neighbouring sums, from `column` on, of each of a thread's rows.
template <class Rows, int run, bool has_ragged_columns, class SumAt>
__device__ void write_runs(const Operands<Element>& operands, const Output<Element>& output,
                           unsigned batch, int first_row, int column, SumAt sum_at) {
  constexpr int lanes = lanes_for(run, n);
  constexpr int each = run / lanes;
  const auto row_of = [&](int i) { return first_row + Rows::offset(i / each); };
  const auto column_of = [&](int i) { return column + i % each * lanes; };
  const auto present = [&](int i) {
    return (!Rows::is_ragged || row_of(i) < m) && (!has_ragged_columns || column_of(i) < n);
  };

  Packet<Element, lanes> packets[Rows::count * each];
#pragma unroll
  for (int i = 0; i < Rows::count * each; ++i) {
    constexpr int c_lanes = shape.c.column == 1 ? lanes : 1;
    Packet<Element, c_lanes> c{};
    if (has_c && present(i)) {
      c = c.load(operands.c_data + shape.offset(shape.c, batch) + row_of(i) * shape.c.row +
                 column_of(i) * shape.c.column);
    }
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      Sum result = operands.alpha * sum_at(i / each, i % each * lanes + lane);
      if (has_c)
        result = multiply_add(operands.beta, kp::cast<Sum>(c.values[lane % c_lanes]), result);
      packets[i].values[lane] = kp::cast<Element>(result);
    }
  }
  output.write(packets, present,
               [&](int i) { return (Int64{batch} * m + row_of(i)) * n + column_of(i); });
}

}  // namespace matmul
