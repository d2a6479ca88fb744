// The direct kernel: one iteration, straight from global memory, for any window on any grid. A
// thread sums a short run of cells along x, so each value that it loads serves several of them.
#include "tuned/primitives.cuh"

namespace stencil {

inline constexpr int loaded = kp::round_up(run + span_width - 1, vector);

// resolve() without its division, and so without a branch to keep loads from overlapping.
__forceinline__ Int64 resolve_nearby(Int64 i, Int64 n) {
  const Int64 before = has_images(boundary) ? fold_before(boundary, i, n) : outside;
  const Int64 after = has_images(boundary) ? fold_after(boundary, i, n) : outside;
  return select(i < 0, before, select(i < n, i, after));
}

// Fills `values` from position `first` of the line that starts at `line`, if there is one.
__forceinline__ void load_values(Number* values, const Stored* line, bool has_line, const Axis& x,
                                 Int64 first) {
  if (has_line && first >= 0 && first + loaded <= x.extent) {
#pragma unroll
    for (int i = 0; i < loaded; i += vector)
      load_vector<vector>(values + i, line + (first + i) * x.stride);
    return;
  }
#pragma unroll
  for (int i = 0; i < loaded; ++i) {
    const Int64 position =
        folds_once ? resolve_nearby(first + i, x.extent) : resolve(boundary, first + i, x.extent);
    const bool is_inside = has_line & (position != outside);
    values[i] =
        select(is_inside, kp::cast<Number>(line[select(is_inside, position, Int64{0}) * x.stride]),
               cval());
  }
}

extern "C" __global__ void __launch_bounds__(block_threads)
    stencil_direct(Grid grid, const Stored* __restrict__ from, const Stored* __restrict__ source,
                   Stored* __restrict__ to) {
  // What is known already need not be read, and the divisions that it settles disappear.
  auto& [z, y, x] = grid.axes;
  grid.boundary = boundary;
  z.radius = radius_z;
  y.radius = radius_y;
  if (is_dense_along_x) x.stride = 1;

  const Int64 thread = Int64{blockIdx.x} * block_threads + threadIdx.x;
  const Int64 runs = kp::ceil_div(x.extent, run);
  const Int64 first = thread / x.stride % runs * run;
  const Int64 line = thread / x.stride / runs * x.extent * x.stride + thread % x.stride;
  if (line >= grid.cells) return;
  const Int64 at_z = z.coordinate_of(line);
  const Int64 at_y = y.coordinate_of(line);

  kp::wait_for_previous_kernel();
  Number sums[run]{};
#pragma unroll span_unrolling
  for (int s = 0; s < span_count; ++s) {
    const Span<Number, span_width> span = spans[s];
    const Int64 read_z = radius_z == 0 ? 0 : resolve(boundary, at_z + span.offset[0], z.extent);
    const Int64 read_y = radius_y == 0 ? 0 : resolve(boundary, at_y + span.offset[1], y.extent);
    const bool has_line = read_z != outside && read_y != outside;
    const Int64 away = (read_z - at_z) * z.stride + (read_y - at_y) * y.stride;
    Number values[loaded];
    load_values(values, from + line + (has_line ? away : 0), has_line, x, first + span.offset[2]);
#pragma unroll
    for (int w = 0; w < span_width; ++w) {
      if (span.weights[w] == 0) continue;  // so a NaN under it does no harm
#pragma unroll
      for (int i = 0; i < run; ++i) sums[i] += span.weights[w] * values[w + i];
    }
  }

  kp::let_next_kernel_start();
#pragma unroll
  for (int i = 0; i < run; i += vector) {
    if (first + i >= x.extent) break;
    const Int64 cell = line + (first + i) * x.stride;
    Number added[vector]{};
    if constexpr (has_source) load_vector<vector>(added, source + cell);
#pragma unroll
    for (int j = 0; j < vector; ++j) {
      if constexpr (has_source) sums[i + j] += added[j];
      if (is_kept(grid, {at_z, at_y, first + i + j}))
        sums[i + j] = kp::cast<Number>(from[cell + j]);
    }
    store_global<vector>(to + cell, sums + i);
  }
}

}  // namespace stencil
