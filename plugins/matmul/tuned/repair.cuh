// Recomputes, by plain multiply-adds, what the float16 route could not vouch for. As a rule that is
// nothing, or one patch, or a strip along one line, and the product waits for it. So a whole block
// works on each patch. Only if there are many does a team take a square, as the plain kernel would.
#pragma once

#include "tuned/doubts.hpp"
#include "tuned/lane_reader.cuh"
#include "tuned/register_tiled.cuh"

namespace matmul {

using WholeSquare = RegisterTile<float, Kernel::small_tiles>;
static_assert(WholeSquare::shape.rows == Doubts::side &&
              WholeSquare::shape.columns == Doubts::side);

// One block fills a multiprocessor. Smaller ones would crowd onto those that come free first.
inline constexpr int repair_teams = 3;  // along threadIdx.y
inline constexpr int repair_threads = repair_teams * WholeSquare::threads;

__device__ inline int repair_thread() { return threadIdx.y * WholeSquare::threads + threadIdx.x; }

/// Two threads cover the patch, each with 4 x 4 sums, and the block's pairs share out k in quads.
class Patch {
public:
  static constexpr int rows = Doubts::patch_rows;
  static constexpr int columns = Doubts::patch_columns;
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
    Int64 k = repair_thread() / 2 * 4;
    const auto add_until = [&](Int64 end, auto fetch) {
      constexpr int in_flight = 3;
#pragma unroll 1
      while (k < end) {
        Reader::Held from_a[in_flight]{};
        Reader::Held from_b[in_flight]{};
#pragma unroll
        for (int i = 0; i < in_flight; ++i) {
          if (k >= end) continue;
          from_a[i] = fetch(a);
          from_b[i] = fetch(b);
          k += repair_threads / 2 * 4;
        }
#pragma unroll
        for (int i = 0; i < in_flight; ++i) add(from_a[i], from_b[i]);
      }
    };
    if (a.is_in_quads() && b.is_in_quads())
      add_until(job.k - 3, [&](const Reader& reader) { return reader.fetch_quads(k); });
    add_until(job.k, [&](const Reader& reader) { return reader.fetch(k, job.k); });
  }

  __device__ void write(const Sink<float>& sink, const Tile& tile, Shared& shared) {
#pragma unroll
    for (int i = 0; i < 16; ++i) {
#pragma unroll
      for (int lanes = 2; lanes < 32; lanes *= 2) sums_[i] += __shfl_xor_sync(~0U, sums_[i], lanes);
      if (threadIdx.x % 32 < 2)
        shared[repair_thread() / 32][i / 4][first_column() + i % 4] = sums_[i];
    }
    __syncthreads();
    const int row = repair_thread() / columns;
    const int column = repair_thread() % columns;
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

union RepairShared {
  WholeSquare::Shared whole[repair_teams];
  struct {
    Doubts::Square squares[repair_threads];
    Patch::Shared sums;
  } few;
};

/// The blocks take the patches in turn. False, with nothing done, if whole squares would be
/// quicker.
__device__ inline bool repair_patches(const Job<float>& job, const Doubts& doubts, unsigned count,
                                      RepairShared& shared) {
  constexpr unsigned patches_worth_a_square = 16;
  auto& [squares, sums] = shared.few;
  if (count > repair_threads) return false;
  if (repair_thread() < count) squares[repair_thread()] = doubts[repair_thread()];
  __syncthreads();
  unsigned patches = 0;
#pragma unroll 1
  for (unsigned i = threadIdx.x % 32; i < count; i += 32) patches += Doubts::patches(squares[i]);
#pragma unroll
  for (int lanes = 1; lanes < 32; lanes *= 2) patches += __shfl_xor_sync(~0U, patches, lanes);
  if (patches > patches_worth_a_square * gridDim.x) return false;

  unsigned own = blockIdx.x;  // counted from the start of square i
#pragma unroll 1
  for (unsigned i = 0; i < count; own -= Doubts::patches(squares[i++])) {
    for (; own < Doubts::patches(squares[i]); own += gridDim.x) {
      const Tile tile = doubts.patch(squares[i], own);
      Patch worker;
      worker.multiply(job, tile);
      worker.write(Sink<float>(job, tile.batch, all_of_k), tile, sums);
    }
  }
  return true;
}

template <class T>
__global__ void __launch_bounds__(repair_threads, 1)
    repair_tiles(const __grid_constant__ Job<T> job, const Doubts doubts) {
  auto& shared = *kp::dynamic_shared<RepairShared>();
  join_chain();
  const unsigned count = doubts.count();
  if (count == 0 || repair_patches(job, doubts, count, shared)) return;
  __syncthreads();  // shared memory changes its use

  // The teams meet at the same barriers, until one has no square left and leaves.
  auto& own = shared.whole[threadIdx.y];
  for (unsigned i = threadIdx.y * gridDim.x + blockIdx.x; i < count;
       i += gridDim.x * repair_teams) {
    const Tile square = doubts.corner(doubts[i]);
    WholeSquare worker;
    worker.multiply(job, square, all_of_k, own);
    worker.write(Sink<T>(job, square.batch, all_of_k), square, own);
  }
}

}  // namespace matmul
