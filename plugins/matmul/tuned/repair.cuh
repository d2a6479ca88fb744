// Recomputes, by plain multiply-adds, the squares that the float16 route could not vouch for. As a
// rule there is none, or one, and the product waits for it. So the whole GPU shares a few squares,
// in tiny tiles. Only if there are many does a team take a whole one, as the plain kernel would.
#pragma once

#include "tuned/lane_reader.cuh"
#include "tuned/register_tiled.cuh"
#include "tuned/rescale.hpp"

namespace matmul {

using WholeSquare = RegisterTile<float, Kernel::small_tiles>;
static_assert(WholeSquare::shape.rows == Doubts::side &&
              WholeSquare::shape.columns == Doubts::side);

// One block fills a multiprocessor. Smaller ones would crowd onto those that come free first.
inline constexpr int repair_teams = 3;  // along threadIdx.y
inline constexpr int repair_threads = repair_teams * WholeSquare::threads;

/// Two threads cover the tile, each with 4 x 4 sums, and the block's pairs share out k in quads.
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
    constexpr int in_flight = 3;
    Int64 k = thread() / 2 * 4;
    if (a.is_in_quads() && b.is_in_quads()) {
#pragma unroll 1
      while (k + 4 <= job.k) {
        Reader::Held from_a[in_flight]{};
        Reader::Held from_b[in_flight]{};
#pragma unroll
        for (int i = 0; i < in_flight; ++i) {
          if (k + 4 > job.k) continue;
          from_a[i] = a.fetch_quads(k);
          from_b[i] = b.fetch_quads(k);
          k += round;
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
      if (threadIdx.x % 32 < 2) shared[thread() / 32][i / 4][first_column() + i % 4] = sums_[i];
    }
    __syncthreads();
    const int row = thread() / columns;
    const int column = thread() % columns;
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

  static __device__ int thread() { return threadIdx.y * WholeSquare::threads + threadIdx.x; }
  static __device__ int first_column() { return threadIdx.x % 2 * 4; }

  float sums_[16]{};
};

union RepairShared {
  WholeSquare::Shared whole[repair_teams];
  TinyTile::Shared tiny;
};

template <class T>
__global__ void __launch_bounds__(repair_threads, 1)
    repair_tiles(const __grid_constant__ Job<T> job, const Tiling squares, const Doubts doubts) {
  constexpr unsigned down = Doubts::side / TinyTile::rows;
  constexpr unsigned across = Doubts::side / TinyTile::columns;
  auto& shared = *kp::dynamic_shared<RepairShared>();
  join_chain();
  const unsigned count = doubts.count();
  // Tiny tiles load so much more that whole squares win with an eighth of the teams busy.
  const unsigned teams = gridDim.x * repair_teams;
  if (count > teams / 8) {
    // The teams meet at the same barriers, until one has no square left and leaves.
    auto& own = shared.whole[threadIdx.y];
    for (unsigned i = threadIdx.y * gridDim.x + blockIdx.x; i < count; i += teams) {
      const Tile square = squares[doubts[i]];
      WholeSquare worker;
      worker.multiply(job, square, all_of_k, own);
      worker.write(Sink<T>(job, square.batch, all_of_k), square, own);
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
