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

  // A lane's sums come in fours: two columns of its upper row, then the same of its lower.
  static __device__ int own_column(int i) { return i / 2 * 8 + lane() % 4 * 2 + i % 2; }

  static __device__ LineScale line(const LineScale* lines, int index, Int64 count) {
    const float2 loaded = index < static_cast<int>(count)
                              ? ptx::load_cached(reinterpret_cast<const float2*>(lines) + index)
                              : float2{1, -INFINITY};
    return {loaded.x, loaded.y};
  }

  template <int part>
  __device__ void scale_part(float* sums, const Task& task, LineScale upper, LineScale lower,
                             const LineScale* columns) const {
    float scales[part / 4];
    bool trusted = true;
#pragma unroll
    for (int i = 0; i < part / 4; ++i) {
      const LineScale column = line(columns, task.column + own_column(i), job_.n);
      trusted &= is_trusted(sums[i / 2 * 4 + i % 2], upper, column);
      trusted &= is_trusted(sums[i / 2 * 4 + i % 2 + 2], lower, column);
      scales[i] = column.scale;
      if (i % 16 == 15) __syncwarp();  // or all the scales are loaded first, and spill
    }
    if (!__all_sync(~0U, trusted)) find_doubts<part>(sums, task, upper, lower, columns);
#pragma unroll
    for (int i = 0; i < part / 2; ++i)
      sums[i] *= (i % 4 < 2 ? upper : lower).scale * scales[i / 4 * 2 + i % 2];
  }

  // Noting where a check failed would slow every tile down, so the checks are made again. This code
  // is never in the instruction cache, and so its loop stays rolled.
  template <int part>
  __device__ void find_doubts(const float* sums, const Task& task, LineScale upper, LineScale lower,
                              const LineScale* columns) const {
    unsigned in_upper = 0;
    unsigned in_lower = 0;
#pragma unroll 1
    for (int start = 0; start < part; start += 16) {
      float some[8];
#pragma unroll
      for (int i = 0; i < part / 2; ++i) {  // registers cannot be indexed at run time
        if (i < 8 || i / 8 * 16 == start) some[i % 8] = sums[i];
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const LineScale column = line(columns, task.column + start + own_column(i), job_.n);
        const unsigned patch = 1U << (start / 8 + i / 2);
        if (!is_trusted(some[i / 2 * 4 + i % 2], upper, column)) in_upper |= patch;
        if (!is_trusted(some[i / 2 * 4 + i % 2 + 2], lower, column)) in_lower |= patch;
      }
    }
    mark(task, in_upper, in_lower);
  }

  // A lane brings a bit for each patch along its upper row, and along its lower.
  __device__ void mark(const Task& task, unsigned upper, unsigned lower) const {
    static_assert(Doubts::patch_rows == 4 && Doubts::patch_columns == 8);
    unsigned down = 0;  // a bit for each patch down the column that this lane marks
#pragma unroll
    for (int i = 0; i < warp_rows / Doubts::patch_rows; ++i) {
      const bool has_row = lane() / 16 == i % 2 && task.row + i * Doubts::patch_rows < job_.m;
      down |= (__reduce_or_sync(~0U, !has_row ? 0 : i < 2 ? upper : lower) >> lane() & 1) << i;
    }
    const int column = task.column + lane() * Doubts::patch_columns;
    if (down != 0 && column < job_.n) rescaling_.doubts.mark(task.batch, task.row, column, down);
  }

  const Job<float>& job_;
  const Rescaling& rescaling_;
};

}  // namespace matmul
