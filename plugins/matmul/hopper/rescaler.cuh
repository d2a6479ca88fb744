// Checks a warp's 16 rows of wgmma sums and scales them back, as tuned/rescale.hpp describes.
#pragma once

#include "hopper/arguments.cuh"
#include "hopper/ptx.cuh"

namespace matmul {

template <int width>
class Rescaler {
public:
  __device__ explicit Rescaler(const Arguments<float>& arguments)
      : job_(arguments.job), rescaling_(arguments.rescaling) {}

  /// Has the scales waiting in the L1 cache, for the warp that starts at a tile's `first_row`.
  __device__ void look_ahead(const Task& task, int first_row) const {
    constexpr int in_a_sector = sector_bytes / sizeof(LineScale);
    const int row = task.row + first_row + lane() % warp_rows;
    const int column = task.column + (first_row / warp_rows % 2 * 32 + lane()) * in_a_sector;
    if (row < job_.m) ptx::prefetch_to_l1(rescaling_.rows_of(job_, task.batch) + row);
    if (column < min(Int64{task.column + width}, job_.n))
      ptx::prefetch_to_l1(rescaling_.columns_of(job_, task.batch) + column);
  }

  /// The task starts at the warp's own rows.
  __device__ void scale_back(float (&sums)[width / 2], Task task) const {
    const LineScale* const rows = rescaling_.rows_of(job_, task.batch);
    const LineScale* const columns = rescaling_.columns_of(job_, task.batch);
    const LineScale upper = line(rows, task.row + lane() / 4, job_.m);
    const LineScale lower = line(rows, task.row + lane() / 4 + 8, job_.m);
    // So many columns' scales fit in the registers that the sums leave.
    constexpr int part = width <= 128 ? width : width % 64 == 0 ? 64 : width / 2;
#pragma unroll
    for (int start = 0; start < width; start += part, task.column += part)
      scale_part<part>(sums + start / 2, task, upper, lower, columns);
  }

private:
  static __device__ int lane() { return threadIdx.x % 32; }

  static __device__ LineScale line(const LineScale* lines, int index, Int64 count) {
    const float2 loaded = index < static_cast<int>(count)
                              ? ptx::load_cached(reinterpret_cast<const float2*>(lines) + index)
                              : float2{1, -INFINITY};
    return {loaded.x, loaded.y};
  }

  // A lane's sums come in fours: two columns of its upper row, then of its lower.
  template <int part>
  __device__ void scale_part(float* sums, const Task& task, LineScale upper, LineScale lower,
                             const LineScale* columns) const {
    int first_column = task.column + lane() % 4 * 2;
    const auto for_each_column = [&](auto take) {
#pragma unroll
      for (int i = 0; i < part / 4; ++i) {
        const LineScale column = line(columns, first_column + i / 2 * 8 + i % 2, job_.n);
        const float* const sum = sums + i / 2 * 4 + i % 2;
        take(i, column.scale, is_trusted(sum[0], upper, column), is_trusted(sum[2], lower, column));
        if (i % 16 == 15) __syncwarp();  // or all the scales are loaded first, and spill
      }
    };
    float scales[part / 4];
    bool trusted = true;
    for_each_column([&](int i, float scale, bool in_upper, bool in_lower) {
      scales[i] = scale;
      trusted &= in_upper & in_lower;
    });
    if (!__all_sync(~0U, trusted)) {
      // Noting where would slow every tile down, so it is all worked out again.
      asm volatile("" : "+r"(first_column));
      unsigned doubted[2]{};
      for_each_column([&](int i, float, bool in_upper, bool in_lower) {
        if (!in_upper) doubted[0] |= 1U << i / 2;
        if (!in_lower) doubted[1] |= 1U << i / 2;
      });
      mark(task, doubted[0], doubted[1]);
    }
#pragma unroll
    for (int i = 0; i < part / 2; ++i)
      sums[i] *= (i % 4 < 2 ? upper : lower).scale * scales[i / 4 * 2 + i % 2];
  }

  // A lane brings a bit for each patch along its upper row, and along its lower.
  __device__ void mark(const Task& task, unsigned upper, unsigned lower) const {
    static_assert(Doubts::patch_rows == 4 && Doubts::patch_columns == 8);
    const int column = task.column + lane() * Doubts::patch_columns;
#pragma unroll 1
    for (int row = 0; row < warp_rows && task.row + row < job_.m; row += Doubts::patch_rows) {
      const bool has_row = lane() / 16 == row / 4 % 2;
      const unsigned patches = __reduce_or_sync(~0U, !has_row ? 0 : row < 8 ? upper : lower);
      if ((patches >> lane() & 1) != 0 && column < job_.n)
        rescaling_.doubts.mark(task.batch, task.row + row, column);
    }
  }

  const Job<float>& job_;
  const Rescaling& rescaling_;
};

}  // namespace matmul
