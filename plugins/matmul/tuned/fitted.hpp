// What matmul's kernels cost beyond what kp::Machine says of the GPU, fitted on Hopper. They need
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
inline constexpr double vector_term_instructions = 3;  ///< where one operand is a vector
inline constexpr double dot_element_instructions = 200;
inline constexpr double vector_thread_instructions = 350;
inline constexpr double across_slowing = 1.15;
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

// The tensor cores behind TMA, for a step of 128 bytes of k. In the cost of a tile, a column counts
// once for each of its bytes.
inline constexpr Line split_tile_cycles{480, 6.8};
inline constexpr double split_step_cycles_128 = 1700;
inline constexpr double split_step_cycles_64 = 1100;
inline constexpr double slowing_by_own_lines = 0.04;  ///< if a block loaded all of its tiles itself
inline constexpr double slowing_by_idle_blocks = 1.08;  ///< in clusters that hang over an edge

// The same for one product, whose narrow tiles wait for their loads.
inline constexpr Line one_product_tile_cycles{970, 2.08};
inline constexpr Line tf32_tile_cycles{2690, 5.8};
inline constexpr double transposing_share = 0.64;  ///< of its columns' cost, in a single wave
inline constexpr double late_start_cycles = 735;
inline constexpr double ring_sums_per_cycle = 32;
inline constexpr double asked_line_cycles = 1.78;  ///< of the L2 cache, if all multiprocessors ask
inline constexpr double asking_by_straddling = 1.25;  ///< more, for a row that lies in two lines
inline constexpr double asking_by_split_sectors = 0.59;
inline constexpr double received_line_cycles = 0.187;
inline constexpr double receiving_by_split_sectors = 0.96;
inline constexpr double read_line_cycles = 0.52;  ///< for one that a warpgroup reads
inline constexpr double partner_cycles = 1.4;     ///< for each other block of the cluster
inline constexpr double slowing_by_a_full_wave = 0.78;
inline constexpr double slowing_by_half_boxes = 1.24;
inline constexpr double slowing_by_short_pairs = 1.16;  ///< tiles of 64 rows, one above the other
inline constexpr double tf32_step_slowing = 1.04;
// A cluster must lie within one group of multiprocessors, and the groups differ in size. What that
// leaves for clusters of four or eight is known only for the full GPU.
inline constexpr int multiprocessors_of_a_full_gpu = 132;
inline constexpr int places_in_large_clusters = 120;

// The same in float64, for one of k. Warps that lie wholly outside the result do nothing.
inline constexpr double float64_cycles_128 = 115;
inline constexpr double float64_cycles_64 = 62.6;
inline constexpr Line float64_tile_cycles{160, 19.5};  ///< for each column, whatever its bytes
inline constexpr double float64_slowing_by_power = 1.02;
inline constexpr double float64_share_if_narrow = 0.55;
inline constexpr double float64_share_if_short = 0.6;

// Copies into the workspace.
inline constexpr double split_launches = 3;  ///< with the repair's
inline constexpr double pad_launches = 1.2;
inline constexpr double copy_slowing = 1.25;

// The staged kernel. A line is 128 bytes of shared memory.
inline constexpr double staged_float64_lanes = 166;
inline constexpr double widening_share = 0.86;     ///< of their speed; on the ring too
inline constexpr double staged_tf32_share = 0.78;  ///< it rounds each operand as it reads it
inline constexpr double staged_copy_cycles = 0.9;  ///< for a line
inline constexpr double staged_read_cycles = 0.63;
inline constexpr double staged_fetch_cycles = 1.33;
inline constexpr double staged_slowing_by_split_sectors = 1.35;
inline constexpr double staged_overlap_loss = 0.27;
inline constexpr double staged_stall_cycles = 90;    ///< in a step, where a scheduler has one warp
inline constexpr double float64_stall_share = 0.37;  ///< the same, of the time spent moving lines
inline constexpr double terms_to_the_power_limit = 0x1p33;
inline constexpr double power_of_a_line = 0.82;        ///< in cycles
inline constexpr Line staged_tile_cycles{450, 0.045};  ///< for each byte of its sums
inline constexpr Line staged_float64_tile_cycles{168, 0.0276};
inline constexpr double launches_worth_crowding = 6;
inline constexpr double terms_worth_compiling = 0x1p24;

// cuBLAS's time over ours, where `auto` prefers it.
inline constexpr double cublas_share = 0.93;
inline constexpr double cublas_share_on_ampere =
    0.8;  ///< a guess, for any GPU that we have not measured
inline constexpr double cublas_share_on_turing = 0.15;  ///< there only it has tensor cores

// The kernels for batches.
inline constexpr double launches_worth_compiling = 5;
inline constexpr int side_too_large_for_batched = 512;  ///< of a single product
/// Warp tiles read both operands again and again, which is slow if the L1 cache holds neither.
inline constexpr int operand_bytes_in_l1 = 192 << 10;
inline constexpr double slowing_beyond_l1 =
    1.8;  ///< the least measured; ragged rows took up to 2.8
inline constexpr double l1_bytes_per_cycle = 64;
inline constexpr double float64_mma_share = 0.8;  ///< of the float64 tensor cores' peak
inline constexpr double patch_share = 0.5;        ///< of the lanes
inline constexpr double batched_step_latency_cycles = 1200;

}  // namespace matmul::fitted
