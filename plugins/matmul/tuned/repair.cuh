// Recomputes, by plain multiply-adds, the squares that the float16 route could not vouch for. As a
// rule there is none, or one, and the product waits for it. So the whole GPU shares a few squares,
// in tiny tiles. Only if there are many does a block take a whole one, as the plain kernel would.
#pragma once

#include "tuned/lane_reader.cuh"
#include "tuned/register_tiled.cuh"
#include "tuned/rescale.hpp"

namespace matmul {

using WholeSquare = RegisterTile<float, Kernel::small_tiles>;
static_assert(WholeSquare::shape.rows == Doubts::side &&
              WholeSquare::shape.columns == Doubts::side);

inline constexpr int repair_threads = WholeSquare::threads;
inline constexpr int repair_resident_blocks = 3;

/// Two threads cover the tile, each with 4 x 4 sums, for every 64th run of four of k.
class TinyTile {
public:
  static constexpr int rows = 4;
  static constexpr int columns = 8;  // a sector of each row of b
  using Shared = float[repair_threads / 32][rows][columns];

  __device__ void multiply(const Job<float>& job, const Tile& tile) {
    const Reader a(job.a_of(tile.batch).data + tile.row * job.a.row, job.a.row, job.a.column,
                   job.m - tile.row, 0);
    const Reader b(job.b_of(tile.batch).data + tile.column * job.b.column, job.b.column, job.b.row,
                   job.n - tile.column, first_column());
    const auto add = [&](const Reader::Held& from_a, const Reader::Held& from_b) {
#pragma unroll
      for (int term = 0; term < 4; ++term) {
#pragma unroll
        for (int i = 0; i < 16; ++i)
          sums_[i] = fmaf(a.at(from_a, i / 4, term), b.at(from_b, i % 4, term), sums_[i]);
      }
    };
    // The time goes on waiting for memory, so as much as fits is asked for at once.
    constexpr int round = repair_threads / 2 * 4;
    constexpr int in_flight = 4;
    Int64 k = threadIdx.x / 2 * 4;
    if (a.is_in_quads() && b.is_in_quads()) {
#pragma unroll 1
      for (; k + (in_flight - 1) * round + 4 <= job.k; k += in_flight * round) {
        Reader::Held from_a[in_flight];
        Reader::Held from_b[in_flight];
#pragma unroll
        for (int i = 0; i < in_flight; ++i) {
          from_a[i] = a.fetch_quads(k + i * round);
          from_b[i] = b.fetch_quads(k + i * round);
        }
#pragma unroll
        for (int i = 0; i < in_flight; ++i) add(from_a[i], from_b[i]);
      }
    }
#pragma unroll 1
    for (; k < job.k; k += round) add(a.fetch(k, job.k), b.fetch(k, job.k));
  }

  __device__ void write(const Sink<float>& sink, const Tile& tile, Shared& shared) {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
#pragma unroll
      for (int lanes = 2; lanes < 32; lanes *= 2) sums_[i] += __shfl_xor_sync(~0U, sums_[i], lanes);
      if (threadIdx.x % 32 < 2) shared[threadIdx.x / 32][i / 4][first_column() + i % 4] = sums_[i];
    }
    __syncthreads();
    const int row = threadIdx.x / columns;
    const int column = threadIdx.x % columns;
    if (row < rows) {
      float sum[1]{};
#pragma unroll
      for (const auto& of_a_warp : shared) sum[0] += of_a_warp[row][column];
      sink.write(sum, tile.row + row, 1, tile.column + column);
    }
    __syncthreads();
  }

private:
  using Reader = LaneReader<float, 4>;

  static __device__ int first_column() { return threadIdx.x % 2 * 4; }

  float sums_[16]{};
};

template <class T>
__global__ void __launch_bounds__(repair_threads, repair_resident_blocks)
    repair_tiles(const __grid_constant__ Job<T> job, const Tiling squares, const Doubts doubts) {
  constexpr unsigned down = Doubts::side / TinyTile::rows;
  constexpr unsigned across = Doubts::side / TinyTile::columns;
  __shared__ union {
    WholeSquare::Shared whole;
    TinyTile::Shared tiny;
  } shared;
  join_chain();
  const unsigned count = doubts.count();
  // Tiny tiles load so much more that whole squares win with an eighth of the blocks busy.
  if (count > gridDim.x / 8) {
    for (unsigned i = blockIdx.x; i < count; i += gridDim.x) {
      const Tile square = squares[doubts[i]];
      WholeSquare worker;
      worker.multiply(job, square, all_of_k, shared.whole);
      worker.write(Sink<T>(job, square.batch, all_of_k), square, shared.whole);
    }
    return;
  }
  for (unsigned i = blockIdx.x; i < count * down * across; i += gridDim.x) {
    Tile tile = squares[doubts[i / (down * across)]];
    tile.row += i % down * TinyTile::rows;
    tile.column += i / down % across * TinyTile::columns;
    if (tile.row >= job.m || tile.column >= job.n) continue;
    TinyTile worker;
    worker.multiply(job, tile);
    worker.write(Sink<T>(job, tile.batch, all_of_k), tile, shared.tiny);
  }
}

}  // namespace matmul
