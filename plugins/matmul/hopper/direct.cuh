// For results too small or too narrow for the ring to pay. Each warp loads its operands straight
// from global memory into the registers that the float64 tensor cores read. A block's warps take
// turns along k on one small tile, and add their sums at the end.
//
// mma only needs a and b to agree on which k a register stands for, and the sums to be told which
// line. So a lane may take whichever neighbours load quickest: four of k, of up to four lines.
#pragma once

#include "ampere/ptx.cuh"
#include "tiles.hpp"
#include "tuned/chain.cuh"
#include "tuned/lane_reader.cuh"

namespace matmul {

template <class T, int width>
class DirectTile {
public:
  static constexpr int warps = direct_threads / 32;
  static constexpr int b_lines = width / 8;
  /// Each warp's sums, by the row that they have among a lane's four.
  using Shared = double[warps][4][2 * b_lines][32];

  __device__ void multiply(const Job<T>& job, const Tile& tile, int slice) {
    const A a(job.a_of(tile.batch).data + tile.row * job.a.row, job.a.row, job.a.column,
              job.m - tile.row, lane() / 4 * 4);
    const B b(job.b_of(tile.batch).data + tile.column * job.b.column, job.b.column, job.b.row,
              job.n - tile.column, lane() / 4 * b_lines);
    const Int64 end = job.slice_start(slice) + job.slice_length(slice);
#pragma unroll 1
    for (Int64 k = job.slice_start(slice) + warp() * 16 * in_flight; k < end;
         k += in_flight * direct_depth) {
      typename A::Held from_a[in_flight];
      typename B::Held from_b[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const Int64 own = k + i / run * run * 16 + (lane() % 4 * run + i % run) * 4;
        from_a[i] = a.fetch(own, end);
        from_b[i] = b.fetch(own, end);
      }
#pragma unroll
      for (int i = 0; i < in_flight * 2; ++i) accumulate(a, from_a[i / 2], b, from_b[i / 2], i % 2);
    }
  }

  /// Warp w adds up, and writes, the w-th of each lane's rows.
  __device__ void write(const Sink<T>& sink, const Tile& tile, Shared& shared) const {
#pragma unroll
    for (int row = 0; row < 4; ++row) {
#pragma unroll
      for (int column = 0; column < 2 * b_lines; ++column) {
        shared[warp()][row][column][lane()] =
            sums_[column % b_lines][row / 2][row % 2 * 2 + column / b_lines];
      }
    }
    __syncthreads();
#pragma unroll
    for (int column = 0; column < 2 * b_lines; ++column) {
      double sum = 0;
#pragma unroll
      for (const auto& of_a_warp : shared) sum += of_a_warp[warp()][column][lane()];
      const T rounded[] = {static_cast<T>(sum)};
      sink.write(rounded, tile.row + lane() / 4 * 4 + warp(), 1,
                 tile.column + lane() % 4 * 2 * b_lines + column);
    }
  }

private:
  using A = LaneReader<T, 4>;
  using B = LaneReader<T, b_lines>;
  static_assert(warps == 4 && direct_depth == warps * 16 && direct_rows == 32);
  // A narrow tile waits for memory, and has the registers to wait for more at once.
  static constexpr int in_flight = (width == 8 ? 16 : 8) / sizeof(T);
  // A lane takes this many quads in a row, so that a warp's first load asks for whole cache lines.
  static constexpr int run = 32 / sizeof(Quad<T>);

  static __device__ int warp() { return threadIdx.x / 32; }
  static __device__ int lane() { return threadIdx.x % 32; }

  __device__ void accumulate(const A& a, const typename A::Held& from_a, const B& b,
                             const typename B::Held& from_b, int part) {
    double rows[4][2];
#pragma unroll
    for (int i = 0; i < 8; ++i) rows[i / 2][i % 2] = a.at(from_a, i / 2, part * 2 + i % 2);
#pragma unroll
    for (int line = 0; line < b_lines; ++line) {
      const double column[] = {b.at(from_b, line, part * 2), b.at(from_b, line, part * 2 + 1)};
      ptx::mma(sums_[line][0], rows[0], rows[1], column);
      ptx::mma(sums_[line][1], rows[2], rows[3], column);
    }
  }

  double sums_[b_lines][2][4]{};
};

/// The grid's y is the slice of k.
template <class T, int width>
__global__ void __launch_bounds__(direct_threads, direct_resident_blocks(width))
    multiply_directly(const __grid_constant__ Job<T> job, const Tiling tiling) {
  __shared__ typename DirectTile<T, width>::Shared shared;
  const Tile tile = tiling[blockIdx.x];
  join_chain();
  DirectTile<T, width> worker;
  worker.multiply(job, tile, blockIdx.y);
  worker.write(Sink<T>(job, tile.batch, blockIdx.y), tile, shared);
}

}  // namespace matmul
