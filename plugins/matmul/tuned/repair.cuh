// Recomputes, by plain multiply-adds, the squares that the float16 route could not vouch for. As a
// rule they are few, and the product waits for them. So each is cut into small tiles that run side
// by side, and a block's threads share out k.
#pragma once

#include "tiles.hpp"
#include "tuned/chain.cuh"
#include "tuned/lane_reader.cuh"
#include "tuned/rescale.hpp"

namespace matmul {

inline constexpr int repair_side = 16;
inline constexpr int repair_threads = repair_side * repair_side;

/// Four threads cover the tile, each with 8 x 8 sums, for every 64th run of four of k.
class RepairTile {
public:
  using Shared = float[repair_threads / 32][repair_side][repair_side];

  __device__ void multiply(const Job<float>& job, const Tile& tile) {
    const auto rows = [&](int first) {
      return Reader(job.a_of(tile.batch).data + tile.row * job.a.row, job.a.row, job.a.column,
                    job.m - tile.row, first_row() + first);
    };
    const auto columns = [&](int first) {
      return Reader(job.b_of(tile.batch).data + tile.column * job.b.column, job.b.column, job.b.row,
                    job.n - tile.column, first_column() + first);
    };
    const Reader a[] = {rows(0), rows(8)};
    const Reader b[] = {columns(0), columns(8)};
    const auto add = [&](const Reader::Held(&from)[4]) {
#pragma unroll
      for (int term = 0; term < 4; ++term) {
#pragma unroll
        for (int i = 0; i < 64; ++i) {
          sums_[i] = fmaf(a[0].at(from[i / 32], i / 8 % 4, term),
                          b[0].at(from[2 + i / 4 % 2], i % 4, term), sums_[i]);
        }
      }
    };
    Int64 k = threadIdx.x / 4 * 4;
    // The time goes on waiting for memory, so as much as fits is asked for at once.
    if (a[1].is_in_quads() && b[1].is_in_quads()) {
#pragma unroll 1
      for (Int64 next = k + repair_threads; next + 4 <= job.k;
           k = next + repair_threads, next = k + repair_threads) {
        const Reader::Held first[] = {a[0].fetch_quads(k), a[1].fetch_quads(k), b[0].fetch_quads(k),
                                      b[1].fetch_quads(k)};
        const Reader::Held second[] = {a[0].fetch_quads(next), a[1].fetch_quads(next),
                                       b[0].fetch_quads(next), b[1].fetch_quads(next)};
        add(first);
        add(second);
      }
    }
#pragma unroll 1
    for (; k < job.k; k += repair_threads)
      add({a[0].fetch(k, job.k), a[1].fetch(k, job.k), b[0].fetch(k, job.k), b[1].fetch(k, job.k)});
  }

  __device__ void write(const Sink<float>& sink, const Tile& tile, Shared& shared) {
#pragma unroll
    for (int i = 0; i < 64; ++i) {
#pragma unroll
      for (int lanes = 4; lanes < 32; lanes *= 2) sums_[i] += __shfl_xor_sync(~0U, sums_[i], lanes);
      if (threadIdx.x % 32 < 4)
        shared[threadIdx.x / 32][first_row() + i / 32 * 8 + i / 8 % 4]
              [first_column() + i / 4 % 2 * 8 + i % 4] = sums_[i];
    }
    __syncthreads();
    const int row = threadIdx.x / repair_side;
    const int column = threadIdx.x % repair_side;
    float sum[1]{};
#pragma unroll
    for (const auto& of_a_warp : shared) sum[0] += of_a_warp[row][column];
    __syncthreads();
    sink.write(sum, tile.row + row, 1, tile.column + column);
  }

private:
  using Reader = LaneReader<float, 4>;

  static __device__ int first_row() { return threadIdx.x / 2 % 2 * 4; }
  static __device__ int first_column() { return threadIdx.x % 2 * 4; }

  float sums_[64]{};
};

template <class T>
__global__ void __launch_bounds__(repair_threads, 1)
    repair_tiles(const __grid_constant__ Job<T> job, const Tiling squares, const Doubts doubts) {
  constexpr int across = Doubts::side / repair_side;
  __shared__ RepairTile::Shared shared;
  join_chain();
  if (!doubts.any()) return;
  // A square's tiles are numbered in a row, so that they go to different blocks.
  const Int64 count = squares.count() * across * across;
  const auto tile_at = [&](Int64 index) {
    const Tile square = squares[index / (across * across)];
    return Tile{square.batch, square.row + index / across % across * repair_side,
                square.column + index % across * repair_side};
  };
  for (Int64 first = blockIdx.x; first < count; first += Int64{32} * gridDim.x) {
    // The lanes look at the block's next 32 tiles at once.
    const auto index_of = [&](int lane) { return first + Int64{lane} * gridDim.x; };
    const Int64 own = index_of(threadIdx.x % 32);
    const bool is_marked = own < count && doubts.at(own / (across * across));
    for (unsigned marked = __ballot_sync(~0U, is_marked); marked != 0; marked &= marked - 1) {
      const Tile tile = tile_at(index_of(__ffs(marked) - 1));
      if (tile.row >= job.m || tile.column >= job.n) continue;
      RepairTile worker;
      worker.multiply(job, tile);
      worker.write(Sink<T>(job, tile.batch, all_of_k), tile, shared);
    }
  }
}

}  // namespace matmul
