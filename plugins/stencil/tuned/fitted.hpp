// What these kernels cost beyond what kp::Machine says of the GPU. bench/models.py shows how well
// they fit. A warp's scheduler gives it one slot a cycle.
#pragma once

namespace stencil::fitted {

inline constexpr double share_of_bandwidth = 0.88;  // of a copy's
// Neighbouring tiles run together, and share the L2 cache.
inline constexpr double halo_miss_rate = 0.016;
inline constexpr double miss_rate_adrift = 0.053;  // more, once they have marched `drifting_planes`
inline constexpr double miss_rate_by_boxes_adrift = 0.03;
inline constexpr double drifting_planes = 44;
inline constexpr double one_wave_launch_share = 0.76;  // PDL hides the rest

/// What depends on a marching kernel's Flow. The resident kernel counts as the first.
struct FlowCosts {
  double step_slots;
  double plane_slots;  ///< for a warp that moves one
  double store_slots;
  double copy_transfers;  ///< for a packet, in and out
  double step_latency_cycles;
  double lost_warps;        ///< a scheduler takes as long as if it had so many more
  double straggling_share;  ///< of a block, that the last of two has to do alone
  double short_segment_loss;
  double start_cycles;
  double filling_share;   ///< of a step, for each until the last stage has work
  double power_of_slots;  ///< cycles that the power limit takes for each
};
inline constexpr FlowCosts flows[]{
    {26, 39, 1.83, 26, 46, 0.18, 1, 0.032, 230, 0.81, 1.01},
    {5.6, 5.1, 15, 6.5, 100, 0.0085, 0.35, 0.034, 11000, 0.087, 0.86},
    {6.7, 3.6, 15, 1.97, 35, 0.15, 0.6, 0.096, 510, 0.35, 0.92},
};

// Slots, other than those of the arithmetic.
inline constexpr double integer_slots = 1.52;  // for a multiply-add
inline constexpr double shuffle_slots = 0.048;
inline constexpr double packet_slots = 1.56;
inline constexpr double rename_slots = 1.34;    // for each word that changes registers
inline constexpr double rotation_slots = 0.49;  // likewise, as a star's loop goes round
inline constexpr double load_slots = 8.9;
inline constexpr double row_slots = 0.36;
inline constexpr double short_pass_slowing = 1.92;  // of a star, which then cannot look ahead
inline constexpr double keep_slots = 2.3;           // for a word that `boundary: fixed` may keep
inline constexpr double source_slots = 1.12;  // for a word of `source`, in each of several stages
inline constexpr double end_loss = 0.095;     // of a step, for each near an end of z
inline constexpr double resident_setup_slots = 110;
inline constexpr double direct_setup_slots = 100;
inline constexpr double direct_span_slots = 50;
inline constexpr double strips_share_of_slots = 0.8;

// Cycles of shared memory.
inline constexpr double shuffle_transfers = 0.68;
inline constexpr double packet_transfers = 3.1;
inline constexpr double tma_copy_transfers = 0.62;
inline constexpr double own_load_transfers = 5.7;  // for a vector, with stores_own_cells
inline constexpr double own_store_transfers = 1.43;
inline constexpr double lockstep_loss = 0.19;  // the share that a sole block fails to hide

// Cycles that a warp waits.
inline constexpr double level_latency_cycles = 38;
inline constexpr double resident_latency_cycles = 42;     // likewise, with its barrier
inline constexpr double exchange_latency_cycles = 9.5;    // for a barrier, and the rows behind it
inline constexpr double converting_latency_cycles = 790;  // 16-bit cells cannot be loaded ahead
inline constexpr double tile_fill_cycles = 40;          // until a block's first cells have arrived
inline constexpr double landing_latency_cycles = 1700;  // for a whole L1 cache of copies
inline constexpr double cache_share_of_a_step = 0.33;   // that they take without waiting
inline constexpr double slowing_of_a_sole_warp = 1.1;   // on its scheduler
inline constexpr double slowing_of_a_sole_warp_with_rows = 1.47;
inline constexpr double integer_warp_loss = 1.72;        // times the lost warps
inline constexpr double loss_by_competing_rings = 0.19;  // on one multiprocessor

// Memory time that is lost, as a share of the ideal.
inline constexpr double lost_bytes_per_row = 16;   // in the sectors at a tile's ends
inline constexpr double loss_in_one_wave = 0.019;  // many short blocks move through memory in order
inline constexpr double loss_of_sole_block = 0.14;      // it leaves memory idle while it computes
inline constexpr double loss_by_split_sectors = 0.059;  // for each more store that a sector takes
inline constexpr double exposed_share = 0.23;           // that a sole resident block waits for
inline constexpr double exposed_share_a_split = 0.22;   // more, for each more store in a row
inline constexpr double loss_one_step_ahead = 0.16;
inline constexpr double once_loss_by_padding = 0.3;  // these four are for once_scatter()
inline constexpr double once_loss_by_drift = 0.42;
inline constexpr double once_loss_a_row = 0.05;
inline constexpr double once_gain_a_warp = 0.0052;

// The power limit.
inline constexpr double rested_cycle = 0.88;     // of one under load
inline constexpr double power_of_memory = 0.21;  // cycles that it takes for each
inline constexpr double power_of_transfers = 0.027;

inline constexpr double spilled_bytes_to_double = 80;

}  // namespace stencil::fitted
