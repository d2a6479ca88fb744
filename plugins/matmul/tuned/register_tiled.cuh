// The plain kernel: multiply-adds only, on any GPU. It goes beyond shared.cu in two ways.
// Each thread keeps a whole patch of sums in registers, so a value read from shared memory feeds
// many multiply-adds instead of one. And everything is double-buffered: the next step travels
// from global memory, and the next k from shared memory, while this one is multiplied.
#pragma once

#include "tiles.hpp"
#include "tuned/chain.cuh"
#include "tuned/stager.cuh"

namespace matmul {

template <class T, Kernel kind>
class RegisterTile {
public:
  using Sum = kp::Compute<T>;
  static constexpr TileShape shape = tile_shape(kind, sizeof(T));
  static constexpr int threads = shape.threads();
  static constexpr int resident_blocks = shape.resident_blocks();

  union Shared {
    struct {
      Panel<Sum, shape.rows, shape.depth> a;
      Panel<Sum, shape.columns, shape.depth> b;
    } buffers[2];
    // Stored a value at a time: vector stores would tie the sums to registers whose banks clash.
    Sum strip[shape.rows / shape.thread_rows][shape.thread_columns]
             [shape.columns / shape.thread_columns + 8];
  };

  __device__ void multiply(const Job<T>& job, const Tile& tile, int slice, Shared& shared) {
    const Int64 start = job.slice_start(slice);
    Stager<T, shape.rows, shape.depth, threads> a(
        job.a_of(tile.batch).data + tile.row * job.a.row + start * job.a.column, job.a.row,
        job.a.column, job.m - tile.row);
    Stager<T, shape.columns, shape.depth, threads> b(
        job.b_of(tile.batch).data + tile.column * job.b.column + start * job.b.row, job.b.column,
        job.b.row, job.n - tile.column);

    Int64 k_left = job.slice_length(slice);
    int buffer = 0;
    const auto fetch = [&] {
      const int present = static_cast<int>(min(k_left, Int64{shape.depth}));
      a.fetch(present);
      b.fetch(present);
    };
    // One barrier is enough: everyone left this buffer before the previous barrier.
    const auto switch_buffers = [&] {
      buffer ^= 1;
      a.stash(shared.buffers[buffer].a);
      b.stash(shared.buffers[buffer].b);
      __syncthreads();
    };
    const auto read = [&](int k) {
      auto& panels = shared.buffers[buffer];
      return Fragments{quads_of<shape.thread_rows, down>(panels.a.row(k), y_),
                       quads_of<shape.thread_columns, across>(panels.b.row(k), x_)};
    };

    fetch();
    switch_buffers();
    Fragments now = read(0);
    Patch step_sums{};
#pragma unroll 1
    while (k_left > 0) {
      k_left -= shape.depth;
      fetch();
#pragma unroll
      for (int k = 1; k <= shape.depth; ++k) {
        if (k == shape.depth) switch_buffers();
        const Fragments next = read(k % shape.depth);
        accumulate(sums_by_step ? step_sums : sums_, now);
        now = next;
      }
      if constexpr (sums_by_step) {
#pragma unroll
        for (int i = 0; i < shape.thread_rows * shape.thread_columns; ++i) {
          Sum& sum = step_sums[i / shape.thread_columns][i % shape.thread_columns];
          sums_[i / shape.thread_columns][i % shape.thread_columns] += sum;
          sum = 0;
        }
      }
    }
  }

  /// Goes through shared memory, one of each thread's rows at a time, so that stores coalesce.
  __device__ void write(const Sink<T>& sink, const Tile& tile, Shared& shared) const {
    constexpr int rows_at_once = threads / shape.columns;
    const int column = threadIdx.x % shape.columns;
    const int first = threadIdx.x / shape.columns;
#pragma unroll 1
    for (int row = 0; row < shape.thread_rows; ++row) {
      __syncthreads();
#pragma unroll
      for (int i = 0; i < shape.thread_rows; ++i) {  // registers cannot be indexed at run time
        if (i != row) continue;
#pragma unroll
        for (int j = 0; j < shape.thread_columns; j += 4) {
#pragma unroll
          for (int e = 0; e < 4; ++e) shared.strip[y_][j + e][x_] = sums_[i][j + e];
        }
      }
      __syncthreads();
      Sum sums[shape.thread_columns];
#pragma unroll
      for (int i = 0; i < shape.thread_columns; ++i) {
        sums[i] = shared.strip[first + i * rows_at_once][column / 4 / across * 4 + column % 4]
                              [column / 4 % across];
      }
      sink.write(sums, tile.row + (row / 4 * down + first) * 4 + row % 4, rows_at_once * 4,
                 tile.column + column);
    }
    __syncthreads();
  }

private:
  // The threads form a grid, and a warp a compact patch of it: fewer distinct values to read.
  static constexpr int down = shape.rows / shape.thread_rows;
  static constexpr int across = shape.columns / shape.thread_columns;
  static constexpr int warp_across = std::min(across, 8);
  static_assert(threads % shape.columns == 0 && shape.thread_rows % 4 == 0);

  // A thin tile waits for memory, and can afford the smaller error of summing each step apart.
  static constexpr bool sums_by_step = kind == Kernel::thin_tiles && std::is_same_v<T, float>;

  using Patch = Sum[shape.thread_rows][shape.thread_columns];

  template <int count>
  struct Values {
    Quad<Sum> quads[count / 4];
    __device__ Sum operator[](int i) const { return quads[i / 4].values[i % 4]; }
  };
  struct Fragments {
    Values<shape.thread_rows> a;
    Values<shape.thread_columns> b;
  };

  // A thread's quads are spread out, so that neighbouring threads read neighbouring ones.
  template <int count, int spacing>
  static __device__ Values<count> quads_of(const Sum* row, int first) {
    Values<count> values;
#pragma unroll
    for (int i = 0; i < count / 4; ++i) {
      values.quads[i] = reinterpret_cast<const Quad<Sum>*>(row)[first + i * spacing];
    }
    return values;
  }

  // In a zigzag, so that each multiply-add shares an operand with the one before it.
  static __device__ void accumulate(Patch& sums, const Fragments& fragments) {
#pragma unroll
    for (int j = 0; j < shape.thread_columns; ++j) {
#pragma unroll
      for (int step = 0; step < shape.thread_rows; ++step) {
        const int i = j % 2 == 0 ? step : shape.thread_rows - 1 - step;
        sums[i][j] = multiply_add(fragments.a[i], fragments.b[j], sums[i][j]);
      }
    }
  }

  int x_ = threadIdx.x / 32 % (across / warp_across) * warp_across + threadIdx.x % warp_across;
  int y_ = threadIdx.x / 32 / (across / warp_across) * (32 / warp_across) +
           threadIdx.x % 32 / warp_across;
  Patch sums_{};
};

/// Numbers the tiles that take all of k, and then each slice of the rest.
class TileOrder {
public:
  struct Task {
    Tile tile;
    int slice;
  };

  TileOrder(const Product& product, const Slices& slices, const TileShape& shape)
      : slices_(slices),
        whole_(tiles_of(product, slices.first_row, shape)),
        sliced_(tiles_of(product, slices.rows(product), shape)) {}

  KP_HOST_DEVICE Int64 count() const { return whole_.count() + slices_.count * sliced_.count(); }

  __device__ Task operator[](Int64 index) const {
    if (index < whole_.count()) return {whole_[index], all_of_k};
    const Int64 slice = (index - whole_.count()) / sliced_.count();
    Tile tile = sliced_[index - whole_.count() - slice * sliced_.count()];
    tile.row += slices_.first_row;
    return {tile, static_cast<int>(slice)};
  }

private:
  static Tiling tiles_of(Product product, Int64 rows, const TileShape& shape) {
    product.m = rows;
    return {product, shape.rows, shape.columns};
  }

  Slices slices_;
  Tiling whole_;
  Tiling sliced_;
};

template <class T, Kernel kind>
__global__ void __launch_bounds__(RegisterTile<T, kind>::threads,
                                  RegisterTile<T, kind>::resident_blocks)
    multiply_tiles(const __grid_constant__ Job<T> job, const TileOrder order) {
  using Worker = RegisterTile<T, kind>;
  auto& shared = *kp::dynamic_shared<typename Worker::Shared>();
  join_chain();
  for (Int64 index = blockIdx.x; index < order.count(); index += gridDim.x) {
    const auto [tile, slice] = order[index];
    Worker worker;
    worker.multiply(job, tile, slice, shared);
    worker.write(Sink<T>(job, tile.batch, slice), tile, shared);
  }
}

}  // namespace matmul
