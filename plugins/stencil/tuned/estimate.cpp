#include "tuned/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "tuned/fitted.hpp"

namespace stencil {
namespace {

using namespace fitted;
using kp::overlapped;

double slots_per_operation(kp::DType dtype, const kp::Machine& machine) {
  switch (dtype) {
    case kp::DType::float64: return machine.schedulers * 32 / machine.float64_lanes;
    case kp::DType::int32: return integer_slots;
    case kp::DType::int64: return 6;
    default: return 1;
  }
}

const FlowCosts& costs_of(const Plan& plan) { return flows[static_cast<int>(plan.shape.flow)]; }

int shuffles(const Plan& plan) {
  const TileShape& s = plan.shape;
  return (s.rows + 2 * plan.view->corner_reach) * 2 * s.reach_x;
}

int registers_for_traffic(const Plan& plan) {
  const TileShape& s = plan.shape;
  if (plan.kernel == Kernel::resident) return 34;
  if (s.uses_tma) return s.flow == Flow::ring ? 23 : 29;
  return s.flow == Flow::lone ? 30 + 5 * s.columns / s.load_vector + (s.has_source ? 20 : 0) : 32;
}

// A single iteration waits for memory alone, so finer things show in a tile of several rows. Padded
// planes load more slowly, more warps keep memory busier, and a tile that marches far drifts
// from the neighbours whose halos it would have found in the cache.
double once_scatter(const Plan& plan) {
  const TileShape& s = plan.shape;
  if (s.reach_y == 0) return 0;
  if (s.columns > s.packet()) return once_loss_by_padding;
  return plan.kernel == Kernel::march
             ? once_loss_by_drift * std::min(plan.pass.z.pitch / 64.0, 1.0)
             : once_loss_a_row * std::max(s.rows - (s.reach_y == 1 ? 2 : 3), 0) -
                   once_gain_a_warp * std::min(s.blocks * s.threads() / 32, 32);
}

}  // namespace

double slowing_by_spills(Int64 bytes) {
  return 1 + static_cast<double>(bytes) / spilled_bytes_to_double;
}

Estimator::Estimator(const Window& window, const kp_device& device)
    : window_(window),
      device_(device),
      machine_(kp::machine_of(device)),
      slots_per_operation_(slots_per_operation(window.dtype, machine_)) {}

// The factors are fitted to where ptxas starts to spill.
int Estimator::registers(const Plan& plan) const {
  const TileShape& s = plan.shape;
  const Boundary boundary = window_.grid.boundary;
  const double planes = 2 * s.levels * s.reach_z + 0.85 + (s.levels > 1 ? 0.4 : 0) +
                        (s.has_source ? 0.55 : 0) +
                        (is_folding(boundary) || s.is_paired ? 0.9
                         : boundary == Boundary::fixed       ? 0.55
                                                             : 0);
  const double halos = s.reach_x * (1.25 * (1 + 2 * plan.view->corner_reach) + 0.55 * s.levels) +
                       (s.is_paired ? 2.3 * s.levels : 0);
  const int wrapped =
      boundary != Boundary::wrap || s.uses_tma
          ? 0
          : s.columns / s.load_vector + (s.reach_y > 0 ? 3 * s.rows_moved(s.reach_y) : 0);
  return static_cast<int>((planes * s.rows * s.columns + halos) * s.number_bytes / 4 +
                          8.5 * s.reach_y + 3 * wrapped) +
         registers_for_traffic(plan);
}

double Estimator::code_size(const Plan& plan) const {
  const TileShape& s = plan.shape;
  const double operations =
      static_cast<double>(plan.view->operations()) * (window_.dtype == kp::DType::int64 ? 3 : 1);
  const double level = operations * s.rows * s.columns + 2 * shuffles(plan);
  if (plan.kernel == Kernel::resident) return level;
  const double images = is_folding(window_.grid.boundary) && !s.loads_images
                            ? 2.0 * s.reach_z * (s.reach_z + 1) * s.rows * s.columns
                            : 0;
  return s.levels * (level * (s.has_plain_path ? 2 : 1) + images);
}

Estimator::Work Estimator::level_work(const Plan& plan) const {
  const TileShape& s = plan.shape;
  const double words = s.number_bytes / 4.0;
  const int shared_rows = 2 * s.reach_y + std::min(2 * s.reach_y, s.rows) +
                          (s.has_source && plan.kernel == Kernel::march ? s.rows : 0);
  const double packets = 1.0 * shared_rows * s.columns / s.packet();
  const double each =
      s.is_paired ? 4 + 1.0 / s.columns : static_cast<double>(plan.view->operations());
  const double operations = (each - 1 + 1.0 / s.period) * s.rows * s.columns;
  // A star's planes change registers unless a multiplication moves them, and must then go back.
  const double renamed = !plan.view->ends_in_a_point()
                             ? 0
                             : (s.period > 1 && s.unrolling == 1 ? rename_slots : 0) +
                                   rotation_slots * s.reach_z / s.unrolling;
  const double sourced =
      s.has_source && s.stages > 1 && s.reach_y > 0 ? source_slots / s.levels : 0;
  const double kept = window_.grid.boundary == Boundary::fixed && s.reach_y > 0 ? keep_slots : 0;
  const double others = shuffle_slots * shuffles(plan) * words + packet_slots * packets +
                        (renamed + kept + sourced) * s.rows * s.columns * words;
  return {operations * slots_per_operation_ + others,
          shuffle_transfers * shuffles(plan) * words + packet_transfers * packets};
}

Estimator::Work Estimator::copy_work(const Plan& plan) const {
  const TileShape& s = plan.shape;
  const double cells = s.rows * s.columns;
  const double packets = cells / s.packet();
  const double loaded = cells * (s.has_source ? 1 : 0) +
                        s.columns * s.rows_moved(s.reach_y) * (s.reach_y > 0 ? s.stages : 1);
  const FlowCosts& costs = costs_of(plan);
  const double loads = s.uses_tma ? 0 : loaded / s.load_vector;
  const double stores = s.flow == Flow::ring && s.uses_tma ? 0 : cells / s.store_vector;
  const double moving = costs.plane_slots + load_slots * loads + costs.store_slots * stores +
                        (s.reach_y > 0 ? row_slots * s.rows : 0);
  const double direct = s.stores_own_cells
                            ? own_load_transfers * loads + own_store_transfers * stores
                            : packet_transfers * packets;
  return {costs.step_slots / s.tray_planes() + moving / s.stages + 2 * packets,
          packets * (packet_transfers +
                     (s.uses_tma ? tma_copy_transfers : costs.copy_transfers) / s.stages) +
              direct};
}

double Estimator::memory_cycles(double cells_read, double miss_rate) const {
  const auto cells = static_cast<double>(window_.grid.cells);
  const auto bytes = static_cast<double>(kp::size_of(window_.dtype));
  const double reads = window_.has_source ? 2 : 1;
  const double through_cache = (cells_read * reads + cells) * bytes / machine_.l2_bytes_per_cycle;
  const bool fits_cache = cells * bytes * (reads + 1) < static_cast<double>(device_.l2_bytes) / 2;
  const double from_memory = (std::lerp(cells, cells_read, miss_rate) * reads + cells) * bytes /
                             (share_of_bandwidth * machine_.memory_bytes_per_cycle);
  return std::max(through_cache, fits_cache ? 0 : from_memory) / device_.multiprocessors;
}

// A cp.async holds a line of the L1 cache until it lands, and if none is free its warp waits. That
// cache has what shared memory leaves, which is given out in large pieces.
double Estimator::landing_cycles(const Plan& plan) const {
  constexpr int least_bytes = 28 << 10;
  constexpr int piece_bytes = 32 << 10;
  constexpr int line_bytes = 128;
  const TileShape& s = plan.shape;
  if (s.uses_tma) return 0;
  const int spare = device_.shared_bytes_per_multiprocessor -
                    s.blocks * (plan.shared_bytes() + kp::reserved_shared_bytes);
  const int cache_bytes = least_bytes + std::max(spare, 0) / piece_bytes * piece_bytes;
  const int rows = s.burst * (s.height() + 2 * s.reach_y) * (s.has_source ? 2 : 1);
  const double step_bytes = rows * (s.width() * s.number_bytes + line_bytes);
  return landing_latency_cycles * std::max(step_bytes / cache_bytes - cache_share_of_a_step, 0.0);
}

Int64 Estimator::blocks_each(const Plan& plan) const {
  const Cut& z = plan.pass.z;
  // A last segment that is short enough fits in beside the others.
  const Int64 tiles = plan.blocks / z.count;
  const Int64 last_length = z.extent - Int64{z.count - 1} * z.pitch;
  const Int64 long_each = kp::ceil_div(plan.blocks - tiles, device_.multiprocessors);
  const Int64 spare = long_each * device_.multiprocessors - (plan.blocks - tiles);
  const int idle = plan.shape.idle_planes(plan.pass.depth);
  const bool fits_in = spare > 0 && plan.pass.sheets.count() == 1 &&
                       long_each >= plan.shape.blocks &&
                       kp::ceil_div(tiles, spare) * (last_length + idle) <= z.pitch + idle;
  return fits_in ? long_each : kp::ceil_div(plan.blocks, device_.multiprocessors);
}

Estimator::Work Estimator::step_work(const Plan& plan, int depth) const {
  const TileShape& s = plan.shape;
  const bool marches = plan.kernel == Kernel::march;
  const Work level = level_work(plan);
  const Work copy = copy_work(plan);
  const double levels = marches ? std::min(s.levels, depth) : depth;
  const double slowing = s.looks_ahead && depth % s.levels != 0 ? short_pass_slowing : 1;
  const double exchanges = s.reach_y == 0 ? 0 : s.looks_ahead ? 2 : levels;
  const double conversions =
      kp::size_of(window_.dtype) == 2 ? static_cast<double>(kp::ceil_div(s.burst, s.stages)) : 0;
  const double step_latency = costs_of(plan).step_latency_cycles +
                              conversions * converting_latency_cycles + landing_cycles(plan);
  return {
      levels * level.slots * slowing + copy.slots + (marches ? 0 : resident_setup_slots),
      levels * level.transfers + copy.transfers,
      exchanges * exchange_latency_cycles +
          levels * (marches || s.reach_y == 0 ? level_latency_cycles : resident_latency_cycles) +
          (marches ? step_latency / s.tray_planes() : tile_fill_cycles)};
}

double Estimator::step_cycles(const Plan& plan, const Work& step, Int64 blocks) const {
  const TileShape& s = plan.shape;
  const double warps = s.threads() / 32.0;
  const double sharing = std::ceil(static_cast<double>(blocks) * warps / machine_.schedulers);
  const double lost =
      costs_of(plan).lost_warps * (kp::is_float(window_.dtype) ? 1 : integer_warp_loss);
  const double alone = s.reach_y > 0 && plan.kernel == Kernel::march
                           ? slowing_of_a_sole_warp_with_rows
                           : slowing_of_a_sole_warp;
  const double of_one_block =
      std::ceil(warps / machine_.schedulers) * step.slots * (sharing > 1 ? 1 : alone) + step.stalls;
  const double issuing = overlapped((sharing + lost) * step.slots, of_one_block);
  const double transferring = static_cast<double>(blocks) * warps * step.transfers;
  // Barriers keep a block's warps in step, so that they all want shared memory at once.
  const bool in_lockstep = s.flow == Flow::handover && plan.pass.depth > 1;
  const double queueing = in_lockstep ? lockstep_loss / static_cast<double>(blocks) : 0;
  return overlapped(issuing, transferring) + queueing * std::min(issuing, transferring);
}

double Estimator::busy_cycles(const Plan& plan, int depth, double memory) const {
  const TileShape& s = plan.shape;
  const Cut& z = plan.pass.z;
  const bool marches = plan.kernel == Kernel::march;
  const FlowCosts& costs = costs_of(plan);
  const Work step = step_work(plan, depth);
  const double at_ends =
      window_.grid.boundary == Boundary::wrap ? 0 : end_loss * (s.levels + 2) * s.reach_z;
  const double steps =
      marches ? z.pitch + 2 * depth * s.reach_z + costs.filling_share * s.stages * s.burst + at_ends
              : 1;
  const auto wave_cycles = [&](Int64 blocks) {
    return steps * step_cycles(plan, step, blocks) + (marches ? costs.start_cycles : 0);
  };

  const Int64 blocks = blocks_each(plan);
  const Int64 earlier_waves = (blocks - 1) / s.blocks;
  const double full = wave_cycles(s.blocks);
  const double last = wave_cycles((blocks - 1) % s.blocks + 1);
  double timely = static_cast<double>(earlier_waves) * full + last;
  const bool blocks_compete = marches && s.blocks > 1 && blocks > 1;
  if (blocks_compete) {
    // They end unevenly, and the last is left with too few warps to keep the pipes busy.
    timely += costs.straggling_share * (wave_cycles(1) - full / s.blocks) * 2 / s.blocks;
    if (blocks * device_.multiprocessors < plan.blocks) timely += costs.short_segment_loss * last;
  }

  // A long run is held to the card's power, which instructions and memory share.
  const double warp_steps =
      static_cast<double>(plan.blocks) / device_.multiprocessors * s.threads() / 32 *
      (marches ? static_cast<double>(z.extent) / z.count + depth * s.reach_z : 1);
  const double powered = warp_steps * (costs.power_of_slots * step.slots / machine_.schedulers +
                                       power_of_transfers * step.transfers) +
                         power_of_memory * memory;
  return std::max(rested_cycle * timely, powered) *
         (blocks_compete && s.flow == Flow::ring ? 1 + loss_by_competing_rings : 1);
}

double Estimator::pass_cycles(const Plan& plan, int depth) const {
  const TileShape& s = plan.shape;
  const Pass& pass = plan.pass;
  const bool marches = plan.kernel == Kernel::march;
  const Int64 blocks = blocks_each(plan);
  const double planes =
      marches ? static_cast<double>(pass.z.extent) / pass.z.count + 2.0 * depth * s.reach_z : 1;
  const double cells_read =
      static_cast<double>(plan.blocks) * pass.x.span * (pass.y.span + 2 * s.reach_y) * planes;
  const auto row_bytes = static_cast<double>(pass.x.pitch * kp::size_of(window_.dtype));
  const int stores_per_row = s.stores_own_cells ? s.columns / s.store_vector : 1;
  const double loss =
      lost_bytes_per_row / row_bytes +
      (!marches                               ? loss_of_sole_block / (s.blocks * s.blocks)
       : s.steps_ahead * s.tray_planes() == 1 ? loss_one_step_ahead
                                              : 0) +
      loss_by_split_sectors * (stores_per_row - 1) +
      loss_in_one_wave / static_cast<double>(std::max<Int64>(blocks / s.blocks, 1)) +
      (window_.iterations == 1 ? once_scatter(plan) : 0);
  // Marching tiles drift from their neighbours, whose halos they would have found in the cache.
  const double drift = marches && s.reach_y > 0 ? std::min(planes / drifting_planes, 1.0) : 0;
  const double memory = memory_cycles(
      cells_read,
      halo_miss_rate + drift * (s.uses_tma ? miss_rate_by_boxes_adrift : miss_rate_adrift));
  const double moving = (1 + loss) * memory;
  // A resident block loads, iterates and stores in turn, and only other blocks can fill the gaps.
  const int row_splits = s.columns / s.store_vector - 1;
  const double exposed = marches || depth == 1 || s.reach_y == 0
                             ? 0
                             : (exposed_share + exposed_share_a_split * row_splits) /
                                   static_cast<double>(std::min<Int64>(blocks, s.blocks));
  return machine_.launch_cycles * (blocks == 1 ? one_wave_launch_share : 1) + exposed * moving +
         overlapped(busy_cycles(plan, depth, memory), moving);
}

double Estimator::tiled_cycles(const Plan& plan) const {
  const Int64 full_passes = window_.iterations / plan.pass.depth;
  const auto rest = static_cast<int>(window_.iterations % plan.pass.depth);
  return static_cast<double>(full_passes) * pass_cycles(plan, plan.pass.depth) +
         (rest > 0 ? pass_cycles(plan, rest) : 0);
}

double Estimator::strips_cycles(const Plan& plan) const {
  const double busy = plan.strips->slots * slots_per_operation_ * plan.threads() / 32 /
                      machine_.schedulers / strips_share_of_slots;
  const correlate::Tiling& tiling = plan.strips->tiling;
  const double cells_read = static_cast<double>(plan.blocks) * tiling.tile_cells() * tiling.parts();
  return static_cast<double>(window_.iterations) *
         (machine_.launch_cycles +
          overlapped(busy, memory_cycles(cells_read, halo_miss_rate) / strips_share_of_slots));
}

double Estimator::direct_cycles(const Plan& plan, std::size_t spans) const {
  const auto [run, vector, width, folds_once] = plan.direct;
  const auto count = static_cast<double>(spans);
  const double words = kp::size_of(window_.dtype) == 8 ? 2 : 1;
  const double values = run + width - 1;
  const double slots = direct_setup_slots + count * (direct_span_slots + values / vector +
                                                     width * (run * slots_per_operation_ + 1));
  const double lines = window_.grid.axes[2].stride == 1 ? std::max(1.0, 1.0 * run / vector) : 1;
  const double warps = static_cast<double>(kp::ceil_div(plan.blocks, device_.multiprocessors)) *
                       DirectShape::block_threads / 32;
  const double busy = warps * std::max(slots / machine_.schedulers, count * values * words * lines);
  const Grid& grid = window_.grid;
  const double cells_read =
      static_cast<double>(grid.cells) * (1 + grid.axes[1].radius + 2 * grid.axes[0].radius);
  return static_cast<double>(window_.iterations) *
         (machine_.launch_cycles + machine_.memory_latency_cycles * std::min(count, 3.0) +
          overlapped(busy, memory_cycles(cells_read, halo_miss_rate)));
}

}  // namespace stencil
