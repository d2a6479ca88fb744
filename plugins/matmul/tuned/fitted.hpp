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

// The tensor cores behind TMA, for a step of 128 bytes of k.
inline constexpr Line split_tile_cycles{480, 27.2};
inline constexpr double split_step_cycles_128 = 1700;
inline constexpr double split_step_cycles_64 = 950;
inline constexpr double compensated_step_cycles = 1200;
inline constexpr double split_slowing_by_odd_rows = 2;  ///< of the cost of a tile
inline constexpr double slowing_by_own_lines = 0.04;  ///< if a block loaded all of its tiles itself
inline constexpr double slowing_by_idle_blocks = 1.08;  ///< in clusters that hang over an edge

// The same for one product, whose narrow tiles wait for their loads.
struct RingCosts {
  double asked_line_cycles;  ///< of the L2 cache, if all multiprocessors ask
  double asking_by_split_sectors;
  double received_line_cycles;
  double slowing_by_a_full_wave;
  Line tile_cycles;  ///< a column counts once for each of its bytes
  double storing_by_split_sectors;
};
inline constexpr RingCosts ring_in_16_bits{1.96, 0.372, 0.237, 2.18, {60, 5.71}, 1.52};
inline constexpr RingCosts ring_on_tf32_copies{1.96, 0.372, 0.237, 2.18, {2690, 5.8}, 1.2};
inline constexpr RingCosts ring_in_tf32{2.09, 0.676, 1.02, 0.42, {300, 6.36}, 1.21};
inline constexpr double least_step_cycles = 215;   ///< however narrow the tile
inline constexpr double lone_step_cycles = 300;    ///< the same, with under a quarter of a wave
inline constexpr double short_tile_share = 0.57;   ///< of its columns' cost, with 64 rows
inline constexpr double transposing_share = 0.82;  ///< of the same, in a single wave
inline constexpr double late_start_cycles = 345;
inline constexpr double start_cycles_of_eight = 300;  ///< blocks in a cluster
inline constexpr double ring_sums_per_cycle = 36;
inline constexpr double asking_by_straddling = 0.75;  ///< more, for a row that lies in two lines
inline constexpr double receiving_by_split_sectors = 0.83;
inline constexpr double read_line_cycles = 0.17;  ///< for one that a warpgroup reads
inline constexpr double slowing_by_half_boxes = 1.21;
/// Those that share both operands, and pairs of 64 rows one above the other.
inline constexpr double slowing_by_awkward_clusters = 1.09;
// A cluster must lie within one group of multiprocessors, and the groups differ in size. What that
// leaves for clusters of four or eight is known only for the full GPU.
inline constexpr int multiprocessors_of_a_full_gpu = 132;
inline constexpr int places_in_large_clusters = 120;

// The same in float64, for one of k. Warps that lie wholly outside the result do nothing.
inline constexpr double float64_cycles_128 = 115;
inline constexpr double float64_cycles_64 = 62.6;
inline constexpr Line float64_tile_cycles{160, 34};
inline constexpr double float64_slowing_by_power = 1.06;
inline constexpr double float64_share_if_narrow = 0.55;
inline constexpr double float64_share_if_short = 0.6;
inline constexpr double widening_share = 0.86;

// Copies into the workspace.
inline constexpr double split_launches = 3.4;     ///< with the repair's
inline constexpr double rounding_launches = 1.9;  ///< the same for tf32
inline constexpr double pad_launches = 1.2;
inline constexpr double copy_slowing = 1.25;

// The staged kernel. A line is 128 bytes of shared memory.
struct LineCosts {
  double copy_cycles;
  double read_cycles;
  double overlap_loss;  ///< of moving lines or multiplying, whichever takes less
};
inline constexpr LineCosts staged_lines{0.9, 0.63, 0.27};
inline constexpr double staged_tf32_share = 0.78;  ///< it rounds each operand as it reads it
inline constexpr double staged_slowing_by_split_sectors = 1.35;
inline constexpr double staged_stall_cycles = 90;  ///< in a step, where a scheduler has one warp
inline constexpr Line staged_tile_cycles{450, 0.045};  ///< for each byte of its sums

// The same on the float64 tensor cores.
struct Float64Costs {
  double lanes;
  LineCosts lines;
  double fetch_cycles;               ///< for a line
  double fetching_by_split_sectors;  ///< across k, where the other half is of no use
  double store_cycles;               ///< for an element
  double restart_cycles;             ///< for each wave but the first
};
inline constexpr Float64Costs staged_float64{155, {0.575, 0.98, 0.073}, 1.23, 2.12, 0.156, 700};
inline constexpr Float64Costs staged_widened{150, {0.521, 1.37, 0.205}, 1.17, 1.55, 0, 1000};
/// Blocks that share a multiprocessor leave its L1 cache too small to keep their half sectors.
inline constexpr double float64_slowing_by_split_sectors = 1.14;
inline constexpr double float64_stall_share = 0.34;  ///< of moving lines, for a lone warp
inline constexpr Line staged_float64_tile_cycles{50, 0.026};
inline constexpr double terms_to_the_power_limit = 0x1p33;
inline constexpr double lanes_at_the_power_limit = 166;
inline constexpr double power_of_a_line = 0.95;  ///< in cycles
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
/// Warp tiles read both operands again and again, which is slow if the L1 cache holds neither. The
/// slowing is the least that we measured; ragged rows took up to 2.8.
inline constexpr int operand_bytes_in_l1 = 192 << 10;
inline constexpr double slowing_beyond_l1 = 1.8;
inline constexpr double slowing_of_a_single_product = 2;  ///< on warp tiles, memory apart
inline constexpr double l1_bytes_per_cycle = 64;
inline constexpr double float64_mma_share = 0.8;  ///< of the float64 tensor cores' peak
inline constexpr double patch_share = 0.5;        ///< of the lanes
inline constexpr double batched_step_latency_cycles = 1200;

}  // namespace matmul::fitted
