// What matmul's kernels cost beyond what kp::Machine says of the GPU, fitted on an H200. They need
// only rank the candidates; bench/models.py shows how well they fit. Cycles are a multiprocessor's.
#pragma once

namespace matmul::fitted {

/// A cost that grows with a tile's columns.
struct Line {
  double fixed;
  double per_column;

  constexpr double at(double columns) const { return fixed + per_column * columns; }
};

inline constexpr double share_of_bandwidth = 0.947;  ///< of a copy's

// Dot products, in a thread's instructions.
inline constexpr double dot_term_instructions = 40;
inline constexpr double dot_element_instructions = 200;
inline constexpr double narrow_load_slowing = 1.6;  ///< 16-bit values, read across k

// Register tiles, as the share of the float32 lanes that multiply.
inline constexpr double thin_tile_share = 0.414;
inline constexpr double small_tile_share = 0.547;
inline constexpr double large_tile_share = 0.781;
inline constexpr double wide_or_integer_share = 0.6;  ///< of those
inline constexpr double tile_stores_per_cycle = 2;
inline constexpr double tile_step_latency_cycles = 1700;

// The direct kernel.
inline constexpr Line direct_step_cycles_float32{260, 13};
inline constexpr Line direct_step_cycles_float64{260, 19};
inline constexpr Line direct_tile_cycles{0, 75};
inline constexpr Line direct_step_latency_cycles{1200, 30};
inline constexpr double ragged_slowing_float32 = 1.25;  ///< loading one value at a time
inline constexpr double ragged_slowing_float64 = 1.55;

// The tensor cores behind TMA, for a step of 64 of k. Narrow tiles wait for shared memory.
inline constexpr Line ring_tile_cycles{500, 4};  ///< a column counts once for each of its bytes
inline constexpr Line wide_step_cycles{20, 4};
inline constexpr double step_cycles_128 = 620;
inline constexpr double step_cycles_64 = 560;
inline constexpr double split_step_cycles_128 = 1600;
inline constexpr double split_step_cycles_64 = 1040;
inline constexpr double slowing_sharing_a = 1.01;  ///< against a cluster that shares b
inline constexpr double slowing_sharing_nothing = 1.04;

// The same in float64, for one of k. Warps that lie wholly outside the result do nothing.
inline constexpr double float64_cycles_128 = 134;
inline constexpr double float64_cycles_64 = 74;
inline constexpr double float64_store_slowing = 1.5;
inline constexpr double float64_share_if_narrow = 0.55;
inline constexpr double float64_share_if_short = 0.6;

// cuBLAS's time over ours, where `auto` prefers it. Elsewhere than on Hopper, only it has tensor
// cores.
inline constexpr double cublas_share = 0.9;
inline constexpr double cublas_share_if_small = 0.7;
inline constexpr double terms_to_fill_the_gpu = 4e9;
inline constexpr double cublas_share_elsewhere = 0.15;

// The kernels for batches.
inline constexpr double launches_worth_compiling = 5;
inline constexpr double l1_bytes_per_cycle = 64;
inline constexpr double float64_mma_share = 0.8;  ///< of the float64 tensor cores' peak
inline constexpr double patch_share = 0.5;        ///< of the lanes
inline constexpr double batched_step_latency_cycles = 1200;

}  // namespace matmul::fitted
