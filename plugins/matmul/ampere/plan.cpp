#include "ampere/plan.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "tuned/fitted.hpp"

namespace matmul::staged {
namespace {

// Where shared memory is smaller than Hopper's, they get fewer stages.
constexpr std::array shapes{
    // clang-format off
    //          tile      warps  teams  stages
    StagedShape{16,  64,  1, 2,  2,     4},
    StagedShape{32,  16,  2, 1,  2,     4},
    StagedShape{32,  32,  2, 2,  2,     5},
    StagedShape{48,  32,  1, 2,  2,     4},
    StagedShape{64,  32,  2, 1,  2,     4},
    StagedShape{64,  32,  2, 2,  2,     4},
    StagedShape{64,  64,  2, 2,  1,     4},
    StagedShape{64,  64,  2, 2,  2,     4},
    StagedShape{96,  64,  2, 2,  2,     3},
    StagedShape{128, 64,  2, 2,  2,     3},
    StagedShape{128, 128, 2, 2,  1,     3},
    StagedShape{128, 128, 2, 4,  1,     4},
    // clang-format on
};

// Sums of float64 take twice the registers and far longer, so a close fit to the result counts for
// more. Some also come a stage shorter, which may make room for another block.
constexpr std::array float64_shapes{
    // clang-format off
    StagedShape{16,  64,  1, 2,  2,     4},
    StagedShape{32,  16,  2, 1,  2,     4},
    StagedShape{32,  32,  2, 2,  2,     5},
    StagedShape{32,  32,  1, 2,  2,     4},
    StagedShape{32,  32,  1, 2,  2,     3},
    StagedShape{32,  64,  1, 4,  1,     4},
    StagedShape{32,  64,  1, 4,  2,     3},
    StagedShape{32,  64,  1, 2,  2,     4},
    StagedShape{32,  64,  1, 2,  2,     3},
    StagedShape{48,  32,  1, 2,  2,     4},
    StagedShape{48,  32,  1, 2,  2,     3},
    StagedShape{48,  64,  1, 2,  2,     4},
    StagedShape{48,  64,  1, 4,  1,     4},
    StagedShape{48,  64,  1, 4,  2,     3},
    StagedShape{64,  32,  2, 2,  2,     4},
    StagedShape{64,  64,  2, 2,  1,     4},
    StagedShape{64,  64,  2, 2,  2,     4},
    StagedShape{64,  64,  2, 4,  1,     4},
    StagedShape{80,  32,  1, 2,  2,     4},
    StagedShape{80,  64,  1, 4,  1,     4},
    StagedShape{96,  64,  2, 2,  1,     4},
    StagedShape{96,  128, 2, 4,  1,     4},
    StagedShape{128, 128, 2, 4,  1,     4},
    // clang-format on
};

constexpr int float64_mma_depth = 8;
constexpr int most_registers = 256;
constexpr int most_resident_blocks = 4;

int sums_bytes(const Plan& plan) {
  const StagedShape& s = plan.staged;
  return s.teams * s.rows * s.sums_pitch() * (plan.in_float64 ? 8 : 4);
}

int needed_bytes(const Step& step, const Plan& plan) {
  const StagedShape& s = plan.staged;
  const int bytes = stored_bytes(step, plan);
  const int stage = s.operand_bytes(s.rows, plan.runs_along_k(0), bytes) +
                    s.operand_bytes(s.columns, plan.runs_along_k(1), bytes);
  return std::max(s.stages * stage, sums_bytes(plan));
}

// The sums, two rounds of operands, and addresses.
int registers(const Step& step, const Plan& plan) {
  constexpr int for_addresses = 28;
  const int rows = plan.staged.rows / plan.staged.warps_down;
  const int columns = plan.staged.columns / plan.staged.warps_across;
  const int a_line = plan.planes == 2 ? 3 : plan.in_float64 ? 2 + stored_bytes(step, plan) / 4 : 2;
  const int sums = rows * columns / 32 * (plan.in_float64 ? 2 : 1);
  return sums + (rows + columns) / 4 * a_line + (plan.planes == 2 ? 2 : 1) * for_addresses;
}

// 0 if the tile does not fit.
int resident_blocks(const Step& step, const Plan& plan, const kp_device& device) {
  const int bytes = needed_bytes(step, plan);
  const auto needed = static_cast<int>(kp::round_up(registers(step, plan), 8));
  if (bytes > device.shared_bytes_per_block || needed > most_registers) return 0;
  return std::min({device.shared_bytes_per_multiprocessor / (bytes + kp::reserved_shared_bytes),
                   device.registers_per_multiprocessor / needed / plan.staged.threads(),
                   most_resident_blocks});
}

// A step's cycles on a multiprocessor that never waits.
struct StepWork {
  Int64 depth;
  double moving;  ///< lines into shared memory and out of it
  double cycles;
};

const fitted::Float64Costs& float64_costs(const Step& step) {
  return step.element_bytes() == 8 ? fitted::staged_float64 : fitted::staged_widened;
}

StepWork work_of(const Step& step, const Plan& plan, const kp::Machine& machine) {
  const StagedShape& s = plan.staged;
  const int bytes = stored_bytes(step, plan);
  const Int64 depth = step_bytes / bytes / std::max(plan.planes, 1) * s.teams;
  const double lanes = plan.in_float64
                           ? float64_costs(step).lanes
                           : machine.mma_lanes / plan.tensor_core_cost(step.element_bytes()) *
                                 (bytes == 4 ? fitted::staged_tf32_share : 1);
  const fitted::LineCosts& costs =
      plan.in_float64 ? float64_costs(step).lines : fitted::staged_lines;
  const auto lines_copied = [&](int input, int lines) {
    return 16.0 / copy_bytes(step, plan, input) *
           s.operand_bytes(lines, plan.runs_along_k(input), bytes) / step_bytes;
  };
  const int lines_read = s.threads() / 32 * (s.rows / s.warps_down + s.columns / s.warps_across);
  const double multiplying = static_cast<double>(depth * s.rows * s.columns) / lanes;
  const double moving = (lines_copied(0, s.rows) + lines_copied(1, s.columns)) * costs.copy_cycles +
                        lines_read * costs.read_cycles;
  return {depth, moving,
          std::max(multiplying, moving) + costs.overlap_loss * std::min(multiplying, moving)};
}

// These tiles are small for their bytes, and may outrun the L2 cache.
double float64_step_cycles(const Step& step, const Plan& plan, const StepWork& work) {
  const StagedShape& s = plan.staged;
  const fitted::Float64Costs& costs = float64_costs(step);
  const auto fetched = [&](int input, int lines) {
    const int alignment = plan.row_alignment(input, step.element_bytes());
    const bool wastes_halves = alignment < sector_bytes && !plan.runs_along_k(input);
    return s.teams * lines * (alignment < step_bytes ? 2 : 1) *
           (wastes_halves ? costs.fetching_by_split_sectors : 1);
  };
  const double cycles = kp::overlapped(
      work.cycles, costs.fetch_cycles * (fetched(0, s.rows) + fetched(1, s.columns)));
  if (step.product.terms() < fitted::terms_to_the_power_limit) return cycles;
  // A long product is held to the card's power, of which each line takes a share even when hidden.
  return std::max(cycles, static_cast<double>(work.depth * s.rows * s.columns) /
                                  fitted::lanes_at_the_power_limit +
                              fitted::power_of_a_line * s.teams * (s.rows + s.columns));
}

Pace pace_of(const Step& step, const Plan& plan, const kp::Machine& machine) {
  const StagedShape& s = plan.staged;
  const StepWork work = work_of(step, plan, machine);
  const double loneliness = 32 * machine.schedulers / s.threads();
  if (plan.in_float64) {
    const double cycles = float64_step_cycles(step, plan, work);
    const double tile_cycles = fitted::staged_float64_tile_cycles.at(sums_bytes(plan)) +
                               float64_costs(step).store_cycles * s.rows * s.columns;
    const bool overflows_l1 = step.element_bytes() == 8 && s.resident_blocks > 1 &&
                              (splits_sectors(step, plan, 0) || splits_sectors(step, plan, 1));
    return {.depth = work.depth,
            .step_cycles = cycles * (overflows_l1 ? fitted::float64_slowing_by_split_sectors : 1),
            .tile_cycles = tile_cycles,
            .step_latency =
                cycles + fitted::float64_stall_share * work.moving * loneliness * loneliness,
            .resident = s.resident_blocks,
            .tile_latency = tile_cycles,
            .rounds = work.depth / s.teams / float64_mma_depth,
            .restart_cycles = float64_costs(step).restart_cycles};
  }
  // Narrower copies have paid for their sectors already.
  const auto splits = [&](int input) {
    return plan.planes == 0 && plan.row_alignment(input, step.element_bytes()) == 16;
  };
  const double cycles =
      work.cycles * (splits(0) || splits(1) ? fitted::staged_slowing_by_split_sectors : 1);
  return {work.depth, cycles, fitted::staged_tile_cycles.at(sums_bytes(plan)),
          cycles + fitted::staged_stall_cycles * loneliness, s.resident_blocks};
}

// Spare room lets the next kernel start early. But its blocks may then crowd onto the
// multiprocessors that come free first, and the room is taken from the L1 cache.
int room_for_blocks(const Candidate& candidate, const Bands& bands, const Step& step,
                    const kp::Problem& problem) {
  const Plan& plan = candidate.plan;
  const Slices& slices = plan.slices;
  const Int64 tasks = bands.tiles_each * (slices.first_row > 0 ? slices.first_row / plan.height
                                                               : bands.count * slices.count);
  const Int64 needed = kp::ceil_div(tasks, problem.device().multiprocessors);
  const bool is_short = plan.copies[0].pitch + plan.copies[1].pitch == 0 &&
                        candidate.cycles <= fitted::launches_worth_crowding *
                                                kp::machine_of(problem.device()).launch_cycles;
  const auto needs_l1 = [&](int input) {
    return copy_bytes(step, plan, input) < 16 || splits_sectors(step, plan, input);
  };
  const int spare = !plan.in_float64 ? most_resident_blocks : needs_l1(0) || needs_l1(1) ? 1 : 2;
  const Int64 wanted = is_short && needed == 1 ? spare : needed;
  return static_cast<int>(std::min<Int64>(plan.staged.resident_blocks, wanted));
}

}  // namespace

int copy_bytes(const Step& step, const Plan& plan, int input) {
  return std::min(plan.row_alignment(input, step.element_bytes()), 16);
}

bool splits_sectors(const Step& step, const Plan& plan, int input) {
  return plan.planes == 0 && plan.factors[input].along_k &&
         plan.row_alignment(input, step.element_bytes()) < sector_bytes;
}

int shared_bytes(const Step& step, const Plan& plan, const kp_device& device) {
  return std::max(needed_bytes(step, plan),
                  device.shared_bytes_per_multiprocessor / (plan.staged.resident_blocks + 1));
}

Candidate with_best_tile(Plan plan, const Step& step, const kp::Problem& problem) {
  const kp_device& device = problem.device();
  const Product& product = step.product;
  const Slicer slicer(step, problem);
  using Shapes = std::span<const StagedShape>;
  Candidate best;
  for (const StagedShape& shape : plan.in_float64 ? Shapes(float64_shapes) : Shapes(shapes)) {
    if (plan.planes == 2 && shape.teams > 1) continue;
    StagedShape& s = plan.staged = shape;
    // Narrow copies wait in the L1 cache, which too many would overflow.
    if (plan.in_float64 && std::min(copy_bytes(step, plan, 0), copy_bytes(step, plan, 1)) < 16)
      s.stages = 3;
    while (s.stages > 2 && needed_bytes(step, plan) > device.shared_bytes_per_block) --s.stages;
    s.resident_blocks = resident_blocks(step, plan, device);
    if (s.resident_blocks == 0) continue;
    plan.height = s.rows;
    plan.width = s.columns;
    const Bands bands{kp::ceil_div(product.m, s.rows),
                      product.batches * kp::ceil_div(product.n, s.columns), s.rows};
    if (bands.count * bands.tiles_each > most_tensor_tiles) continue;
    Candidate candidate = slicer.quickest(plan, bands, pace_of(step, plan, kp::machine_of(device)));
    candidate.plan.staged.resident_blocks = room_for_blocks(candidate, bands, step, problem);
    best.keep_quicker(candidate);
  }
  return best;
}

}  // namespace matmul::staged
