// Takes a warp's 16 rows of wgmma sums to global memory. They are spread over the lanes in pairs,
// so they pass through a small outbox in shared memory and leave it as whole rows.
#pragma once

#include "arguments.cuh"
#include "mma.cuh"

namespace matmul {

template <class T, int width>
class Epilogue {
public:
  using Sums = float[width / 2];

  __device__ Epilogue(const Arguments<T>& arguments, int warp, ptx::Address outbox)
      : arguments_(arguments), first_row_(warp * warp_rows), outbox_(outbox) {}

  __device__ void write(Sums& sums, Task task) {
    task.row += first_row_;
    if (task.row >= job().m || task.column >= job().n) return;
    const bool is_partial = job().is_partial(task.slice);
    if constexpr (std::is_same_v<T, float>) {
      if (!is_partial) scale_back(sums, task);
    }
    if (arguments_.out_by_tma && !is_partial) {
      send_boxes(sums, task);
    } else {
      write_rows(sums, task);
    }
  }

  /// The outbox must outlive the stores that read it.
  __device__ void finish() const { ptx::await_store_reads<0>(); }

private:
  __device__ const Job<T>& job() const { return arguments_.job; }
  static __device__ int lane() { return threadIdx.x % 32; }

  __device__ void scale_back(Sums& sums, const Task& task) const {
    const Rescaling& rescaling = arguments_.rescaling;
    const int m = static_cast<int>(job().m);
    const int n = static_cast<int>(job().n);
    const auto line = [](const LineScale* lines, int index, int count) {
      const float2 loaded = index < count
                                ? ptx::load_cached(reinterpret_cast<const float2*>(lines) + index)
                                : float2{1, -INFINITY};
      return LineScale{loaded.x, loaded.y};
    };
    const LineScale* const rows = rescaling.rows_of(job(), task.batch);
    const LineScale* const columns = rescaling.columns_of(job(), task.batch);
    const LineScale upper = line(rows, task.row + lane() / 4, m);
    const LineScale lower = line(rows, task.row + lane() / 4 + 8, m);
    bool trusted = true;
#pragma unroll
    for (int i = 0; i < width / 4; ++i) {
      const LineScale column = line(columns, task.column + lane() % 4 * 2 + i / 2 * 8 + i % 2, n);
      trusted &= rescale(sums[i / 2 * 4 + i % 2], upper, column);
      trusted &= rescale(sums[i / 2 * 4 + i % 2 + 2], lower, column);
    }
    const int column = task.column + lane() * Doubts::side;
    if (!__all_sync(~0U, trusted) && lane() < width / Doubts::side && column < n) {
      rescaling.doubts.mark(task.batch, task.row, column);
    }
  }

  // Fills a box with the sums from `first` on, times `factor`, as values of type As.
  template <class As>
  static __device__ void fill(ptx::Address box, const Sums& sums, int first, float factor) {
#pragma unroll
    for (int piece = 0; piece < 4; ++piece) {  // 32 bytes of each row
      const auto sum = [&](int i) { return factor * sums[first + piece * 16 / sizeof(As) + i]; };
      if constexpr (sizeof(As) == 4) {
        const ptx::Address upper = box + ptx::swizzled(lane() / 4, piece * 32 + lane() % 4 * 8);
        ptx::store_floats(upper, sum(0), sum(1));
        ptx::store_floats(upper + 8 * 128, sum(2), sum(3));
      } else {
        ptx::store_matrices(box + ptx::swizzled(lane() % 16, piece * 32 + lane() / 16 * 16),
                            {ptx::pair_of<As>(sum(0), sum(1)), ptx::pair_of<As>(sum(2), sum(3)),
                             ptx::pair_of<As>(sum(4), sum(5)), ptx::pair_of<As>(sum(6), sum(7))});
      }
    }
  }

  // The quick way: TMA empties one box while the warp fills the other.
  __device__ void send_boxes(const Sums& sums, const Task& task) {
    constexpr int box_columns = 128 / sizeof(T);
#pragma unroll
    for (int column = 0; column < width; column += box_columns) {
      const ptx::Address box = outbox_ + sent_++ % boxes_per_warp * box_bytes;
      ptx::await_store_reads<boxes_per_warp - 1>();
      __syncwarp();
      fill<T>(box, sums, column / 2, job().alpha);
      ptx::fence_for_tma();
      __syncwarp();
      if (lane() == 0) {
        ptx::store_box(arguments_.out, {task.column + column, task.row, task.batch}, box);
      }
    }
  }

  // The general way, for c, odd row lengths and slices: each lane takes a column of the box.
  __device__ void write_rows(const Sums& sums, const Task& task) const {
    const Sink<T> sink(job(), task.batch, task.slice);
    ptx::await_store_reads<0>();  // an earlier tile may have left the quick way
    __syncwarp();
#pragma unroll 1
    for (int column = 0; column < width; column += 32) {
#pragma unroll
      for (int i = 0; i < width; i += 32) {  // registers cannot be indexed at run time
        if (i == column) fill<float>(outbox_, sums, i / 2, 1);
      }
      __syncwarp();
      float values[warp_rows];
#pragma unroll
      for (int row = 0; row < warp_rows; ++row) {
        values[row] = ptx::load_float(outbox_ + ptx::swizzled(row, lane() * 4));
      }
      __syncwarp();
      sink.write(values, task.row, 1, task.column + column + lane());
    }
  }

  const Arguments<T>& arguments_;
  int first_row_;
  ptx::Address outbox_;
  unsigned sent_ = 0;
};

}  // namespace matmul
