// For results too small or too narrow for the ring to pay. Each warp loads its operands straight
// from global memory into the registers that the float64 tensor cores read. A block's warps take
// turns along k on one small tile, and add their sums at the end.
//
// mma only needs a and b to agree on which k a register stands for, and the sums to be told which
// line. So a lane may take whichever neighbours load quickest: four of k, of up to four lines.
#pragma once

#include "hopper/mma.cuh"
#include "tiles.hpp"
#include "tuned/chain.cuh"
#include "tuned/rescale.hpp"
#include "tuned/stager.cuh"

namespace matmul {

/// A lane's share of one operand: `lines` neighbouring lines, by four of k.
template <class T, int lines>
class LaneReader {
public:
  struct Held {
    Quad<T> quads[lines];
  };

  /// `corner` is the tile's first element. One of the strides is 1.
  __device__ LaneReader(const T* corner, Int64 line_stride, Int64 k_stride, Int64 lines_left)
      : across_(lines == 4 && k_stride != 1),
        lines_left_(static_cast<int>(min(lines_left, Int64{direct_rows})) - first_line()),
        first_(corner + first_line() * line_stride),
        line_stride_(line_stride),
        k_stride_(k_stride) {
    const auto pitch = (across_ ? k_stride : line_stride) * sizeof(T);
    in_quads_ = (across_ || k_stride == 1) && lines_left_ >= lines &&
                (reinterpret_cast<std::size_t>(corner) | pitch) % alignof(Quad<T>) == 0;
  }

  /// Starts the loads from `k` on. Zeros stand for what lies past an edge.
  __device__ Held fetch(Int64 k, Int64 k_end) const {
    Held held;
    const T* const from = first_ + k * k_stride_;
    const Int64 hop = across_ ? k_stride_ : line_stride_;
    if (in_quads_ && k + 4 <= k_end) {
#pragma unroll
      for (int i = 0; i < lines; ++i)
        held.quads[i] = *reinterpret_cast<const Quad<T>*>(from + i * hop);
      return held;
    }
    const int k_left = static_cast<int>(min(k_end - k, Int64{4}));
#pragma unroll
    for (int i = 0; i < lines; ++i) {
      const int present = across_ ? (i < k_left ? lines_left_ : 0) : (i < lines_left_ ? k_left : 0);
      const Int64 step = lines == 4 ? 1 : k_stride_;
#pragma unroll
      for (int j = 0; j < 4; ++j)
        held.quads[i].values[j] = j < present ? from[i * hop + j * step] : 0;
    }
    return held;
  }

  /// The two values of a line that the first or the second mma takes.
  __device__ void read(double (&values)[2], const Held& held, int line, int part) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int k = part * 2 + i;
      const T along = held.quads[line].values[k];
      values[i] = across_ ? held.quads[k % lines].values[line] : along;
    }
  }

private:
  static __device__ int first_line() { return threadIdx.x % 32 / 4 * lines; }

  bool across_;  ///< each quad holds four lines, not four of k
  bool in_quads_;
  int lines_left_;
  const T* first_;
  Int64 line_stride_;
  Int64 k_stride_;
};

template <class T, int width>
class DirectTile {
public:
  static constexpr int warps = direct_threads / 32;
  static constexpr int b_lines = width / 8;
  /// Each warp's sums, by the row that they have among a lane's four.
  using Shared = double[warps][4][2 * b_lines][32];

  __device__ void multiply(const Job<T>& job, const Tile& tile, int slice) {
    const A a(job.a_of(tile.batch).data + tile.row * job.a.row, job.a.row, job.a.column,
              job.m - tile.row);
    const B b(job.b_of(tile.batch).data + tile.column * job.b.column, job.b.column, job.b.row,
              job.n - tile.column);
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
    for (int line = 0; line < 4; ++line) a.read(rows[line], from_a, line, part);
#pragma unroll
    for (int line = 0; line < b_lines; ++line) {
      double column[2];
      b.read(column, from_b, line, part);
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

inline constexpr int repair_width = 32;

/// Recomputes the tiles that the float16 route could not vouch for. They are few, as a rule, and
/// here sixteen warps share each of them.
template <class T>
__global__ void __launch_bounds__(direct_threads, direct_resident_blocks(repair_width))
    repair_tiles(const __grid_constant__ Job<T> job, const Tiling tiling, const Doubts doubts) {
  using Worker = DirectTile<T, repair_width>;
  __shared__ typename Worker::Shared shared;
  join_chain();
  if (!doubts.any()) return;
  for (Int64 first = blockIdx.x; first < tiling.count(); first += Int64{32} * gridDim.x) {
    // The lanes look at the block's next 32 tiles at once.
    const auto index_of = [&](int lane) { return first + Int64{lane} * gridDim.x; };
    const Tile seen = tiling[min(index_of(threadIdx.x % 32), tiling.count() - 1)];
    const bool is_marked =
        index_of(threadIdx.x % 32) < tiling.count() && doubts.at(seen.batch, seen.row, seen.column);
    for (unsigned marked = __ballot_sync(~0U, is_marked); marked != 0; marked &= marked - 1) {
      const Tile tile = tiling[index_of(__ffs(marked) - 1)];
      Worker worker;
      worker.multiply(job, tile, all_of_k);
      worker.write(Sink<T>(job, tile.batch, all_of_k), tile, shared);
      __syncthreads();
    }
  }
}

}  // namespace matmul
