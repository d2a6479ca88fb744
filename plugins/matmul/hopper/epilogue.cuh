// Takes a warp's 16 rows of wgmma sums to global memory. They are spread over the lanes in pairs,
// so they pass through a small outbox in shared memory and leave it as whole rows.
#pragma once

#include "hopper/arguments.cuh"
#include "hopper/mma.cuh"
#include "hopper/rescaler.cuh"

namespace matmul {

template <class T, int width>
class Epilogue {
public:
  using Sums = float[width / 2];

  __device__ Epilogue(const Arguments<T>& arguments, int warp, ptx::Address outbox)
      : arguments_(arguments), first_row_(warp * warp_rows), outbox_(outbox) {}

  __device__ void look_ahead(const Task& task) const {
    if constexpr (std::is_same_v<T, float>)
      Rescaler<width>(arguments_).look_ahead(task, first_row_);
  }

  __device__ void write(Sums& sums, Task task) {
    task.row += first_row_;
    if (task.row < task.first_kept || task.row >= job().m || task.column >= job().n) return;
    const bool is_partial = job().is_partial(task.slice);
    if constexpr (std::is_same_v<T, float>) {
      if (!is_partial) Rescaler<width>(arguments_).scale_back(sums, task);
    }
#ifndef MATMUL_ONLY_BOXES  // which spares compiling a second copy of an epilogue
    if (!arguments_.out_in_boxes || is_partial) return write_rows(sums, task);
#endif
    const bool has_c = job().c_data != nullptr;
    if (has_c) add_c(sums, task);
    const float factor = has_c ? 1 : job().alpha;
    if constexpr (has_epilogue) {
      hand_boxes_over(sums, task, factor);
    } else {
      send_boxes(sums, task, factor);
    }
  }

  /// The outbox must outlive the stores that read it.
  __device__ void finish() const { kp::tma::await_store_reads<0>(); }

private:
  static constexpr int box_columns = 128 / sizeof(T);
  static constexpr int box_words = box_bytes / 32 / 4;

  // Where the boxes do not divide a tile, the last one overlaps the one before it.
  static __device__ int start_of_box(int column) { return min(column, width - box_columns); }
  static __device__ int first_word(int column) {
    return start_of_box(column) * box_words / box_columns;
  }

  __device__ const Job<T>& job() const { return arguments_.job; }
  static __device__ int lane() { return threadIdx.x % 32; }

  // Sums past an edge take whatever lies at that edge; they are never stored.
  __device__ void add_c(Sums& sums, const Task& task) const {
    const Matrix<T> c = job().c_of(task.batch);
    const int last_pair = static_cast<int>(job().n) - 2;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const T* const row =
          c.data + min(Int64{task.row + lane() / 4 + half * 8}, job().m - 1) * c.row_stride;
#pragma unroll
      for (int group = 0; group < width / 8; ++group) {
        const auto pair =
            Packet<T, 2>::load(row + min(task.column + group * 8 + lane() % 4 * 2, last_pair));
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          float& sum = sums[group * 4 + half * 2 + i];
          sum = multiply_add(job().beta, kp::cast<float>(pair.values[i]), job().alpha * sum);
        }
      }
    }
  }

  // The i-th 32 bits of a lane's sums, times `factor`, as values of type As.
  template <class As>
  static __device__ float word(const Sums& sums, int i, float factor) {
    if constexpr (sizeof(As) == 4) {
      return factor * sums[i];
    } else {
      return __uint_as_float(ptx::pair_of<As>(factor * sums[2 * i], factor * sums[2 * i + 1]));
    }
  }

  // A box takes `box_words` from each lane.
  template <class As, class WordAt>
  static __device__ void fill(ptx::Address box, WordAt word_at) {
#pragma unroll
    for (int piece = 0; piece < 4; ++piece) {  // 32 bytes of each row
      const float4 words{word_at(piece * 4), word_at(piece * 4 + 1), word_at(piece * 4 + 2),
                         word_at(piece * 4 + 3)};
      if constexpr (sizeof(As) == 4) {
        const ptx::Address upper = box + ptx::swizzled(lane() / 4, piece * 32 + lane() % 4 * 8);
        ptx::store_floats(upper, words.x, words.y);
        ptx::store_floats(upper + 8 * 128, words.z, words.w);
      } else {
        ptx::store_matrices(box + ptx::swizzled(lane() % 16, piece * 32 + lane() / 16 * 16),
                            kp::bits_as<uint4>(words));
      }
    }
  }

  // The quick way: TMA empties one box while the warp fills the other.
  __device__ void send_boxes(const Sums& sums, const Task& task, float factor) {
#pragma unroll
    for (int column = 0; column < width; column += box_columns) {
      const ptx::Address box = outbox_ + sent_++ % boxes_per_warp * box_bytes;
      kp::tma::await_store_reads<boxes_per_warp - 1>();
      __syncwarp();
      fill<T>(box, [&](int i) { return word<T>(sums, first_word(column) + i, factor); });
      kp::tma::fence();
      __syncwarp();
      if (lane() == 0) {
        kp::tma::store_box(arguments_.out,
                           {task.column + start_of_box(column), task.row, task.batch}, box);
        kp::tma::close_stores();
      }
    }
  }

  // With an epilogue the lanes empty the box themselves, eight to a row. The loop stays rolled, so
  // that the epilogue's code is there only once.
  __device__ void hand_boxes_over(const Sums& sums, const Task& task, float factor) const {
    constexpr int lanes = 16 / sizeof(T);
    // Rounding all the sums first frees their registers for the epilogue.
    float words[width * box_words / box_columns];
#pragma unroll
    for (int i = 0; i < width * box_words / box_columns; ++i) words[i] = word<T>(sums, i, factor);
    ptx::pin(words);
    const Output<T> output(job().out, job().tensors);
    const int row = task.row + lane() / 8;
    const int end = min(width, static_cast<int>(job().n) - task.column);
#pragma unroll 1
    for (int column = 0; column < end; column += box_columns) {
#pragma unroll
      for (int i = 0; i < width; i += box_columns) {  // registers cannot be indexed at run time
        if (i == column) fill<T>(outbox_, [&](int j) { return words[first_word(i) + j]; });
      }
      __syncwarp();
      Packet<T, lanes> packets[warp_rows / 4];
#pragma unroll
      for (int i = 0; i < warp_rows / 4; ++i) {
        packets[i] = kp::bits_as<Packet<T, lanes>>(
            ptx::load_packet(outbox_ + ptx::swizzled(i * 4 + lane() / 8, lane() % 8 * 16)));
      }
      __syncwarp();
      const int own = start_of_box(column) + lane() % 8 * lanes;
      const Int64 first = (task.batch * job().m + row) * job().n + task.column + own;
      output.write(
          packets, [&](int i) { return own >= column && own < end && row + i * 4 < job().m; },
          [&](int i) { return first + i * 4 * job().n; });
    }
  }

  // The general way, for odd row lengths and slices: each lane takes a column of the box. Where the
  // tile ends within a box, other sums fill it up and are not stored.
  __device__ void write_rows(const Sums& sums, const Task& task) const {
    const Sink<T> sink(job(), task.batch, task.slice);
    kp::tma::await_store_reads<0>();  // an earlier tile may have left the quick way
    __syncwarp();
#pragma unroll 1
    for (int column = 0; column < width; column += 32) {
#pragma unroll
      for (int i = 0; i < width; i += 32) {  // registers cannot be indexed at run time
        if (i == column)
          fill<float>(outbox_, [&](int j) { return sums[(i / 2 + j) % (width / 2)]; });
      }
      __syncwarp();
      float values[warp_rows];
#pragma unroll
      for (int row = 0; row < warp_rows; ++row) {
        values[row] = ptx::load_float(outbox_ + ptx::swizzled(row, lane() * 4));
      }
      __syncwarp();
      if (width % 32 == 0 || column + lane() < width)
        sink.write(values, task.row, 1, task.column + column + lane());
    }
  }

  const Arguments<T>& arguments_;
  int first_row_;
  ptx::Address outbox_;
  unsigned sent_ = 0;
};

}  // namespace matmul
