// Takes a warpgroup's sums to global memory where the tile's rows are the result's columns. They
// turn round in its four outboxes, whose two halves take turns.
#pragma once

#include "hopper/arguments.cuh"

namespace matmul {

template <class T, int width>
class TransposingEpilogue {
public:
  using Sums = float[width / 2];

  __device__ TransposingEpilogue(const Arguments<T>& arguments, int warp, ptx::Address outbox)
      : arguments_(arguments),
        warpgroup_(warp / 4),
        warp_(warp % 4),
        outboxes_(outbox - warp_ * half_bytes / 2) {}

  __device__ void look_ahead(const Task&) const {}

  __device__ void write(const Sums& sums, const Task& task) {
    const int column = task.row + warpgroup_ * columns;
    if (column >= job().n) return;
    if (has_epilogue || !arguments_.out_in_boxes || job().c_data != nullptr ||
        job().is_partial(task.slice)) {
      write_runs(sums, task, column);
    } else {
      send_boxes(sums, task, column);
    }
  }

  /// The outboxes must outlive the stores that read them.
  __device__ void finish() const { kp::tma::await_store_reads<0>(); }

private:
  static constexpr int columns = 64;
  static constexpr int half_bytes = 4 * box_bytes;
  static_assert(boxes_per_warp == 2 && width % warp_rows == 0);

  __device__ const Job<T>& job() const { return arguments_.job; }
  static __device__ int lane() { return threadIdx.x % 32; }
  __device__ ptx::Address next_half() { return outboxes_ + turns_++ % 2 * half_bytes; }
  __device__ void meet() const { ptx::named_sync(1 + warpgroup_, 128); }

  // The quick way: each warp fills 32 bytes of every row of four boxes, and has TMA empty one.
  __device__ void send_boxes(const Sums& sums, const Task& task, int column) {
    const auto pair = [&](int i) {
      return ptx::pair_of<T>(job().alpha * sums[i], job().alpha * sums[i + 1]);
    };
#pragma unroll
    for (int first = 0; first < width; first += 4 * warp_rows) {
      const ptx::Address half = next_half();
      if (turns_ > 2) {
        kp::tma::await_store_reads<1>();
        meet();
      }
#pragma unroll
      for (int row = first; row < min(first + 4 * warp_rows, width); row += warp_rows) {
        ptx::store_matrices_transposed(
            half + ptx::swizzled(row - first + lane() / 16 * 8 + lane() % 8,
                                 warp_ * 32 + lane() / 8 % 2 * 16),
            {pair(row / 2), pair(row / 2 + 2), pair(row / 2 + 4), pair(row / 2 + 6)});
      }
      kp::tma::fence();
      meet();
      const int own = first + warp_ * warp_rows;
      if (lane() != 0) continue;
      if (own < width && task.column + own >= task.first_kept)
        kp::tma::store_box(arguments_.out, {column, task.column + own, task.batch},
                           half + warp_ * box_bytes);
      kp::tma::close_stores();
    }
  }

  // The general way: the threads take the sums back in runs of four.
  __device__ void write_runs(const Sums& sums, const Task& task, int column) {
    constexpr int rows = half_bytes / sizeof(float) / columns;
    // Rows are permuted, so that a warp's stores to four of them meet no bank twice.
    const auto place_of = [](unsigned row, unsigned i) {
      return (row * columns + (i ^ row / 2 % 4 * 8)) * 4;
    };
    const Sink<T> sink(job(), task.batch, task.slice);
    const int own_row = warp_ * 2 + lane() / 16;
    const int own_column = lane() % 16 * 4;
#pragma unroll 1
    for (int first = 0; first < width; first += rows) {
      const ptx::Address half = next_half();
#pragma unroll
      for (int i = 0; i < width / 2; ++i) {  // registers cannot be indexed at run time
        if (i * 2 / rows * rows != first) continue;
        ptx::store_float(half + place_of(i / 4 * 8 % rows + lane() % 4 * 2 + i % 2,
                                         warp_ * warp_rows + i / 2 % 2 * 8 + lane() / 4),
                         sums[i]);
      }
      meet();

      float runs[rows / 8][4];
#pragma unroll
      for (int i = 0; i < rows / 8; ++i) {
        const auto run = kp::bits_as<Packet<float, 4>>(
            ptx::load_packet(half + place_of(i * 8 + own_row, own_column)));
#pragma unroll
        for (int j = 0; j < 4; ++j) runs[i][j] = run.values[j];
      }
      const int2 corner{task.column + first + own_row, column + own_column};
      sink.write_runs(runs, corner, [&](int i) {
        const int row = task.column + first + i * 8;
        const bool is_kept = row >= task.first_kept && row < task.column + width;
        return int2{is_kept ? i * 8 : static_cast<int>(job().m), 0};
      });
    }
  }

  const Arguments<T>& arguments_;
  int warpgroup_;
  int warp_;  ///< in its warpgroup
  ptx::Address outboxes_;
  unsigned turns_ = 0;
};

}  // namespace matmul
