#include "tuned/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace stencil {
namespace {

// What these kernels cost beyond what kp::Machine says of the GPU. bench/models.py shows how well
// they fit. A warp's scheduler gives it one slot a cycle.
constexpr double share_of_bandwidth = 0.875;  // of a copy's
constexpr double halo_miss_rate = 0.3;  // neighbouring tiles run together, and share the L2 cache
constexpr double one_wave_launch_share = 0.6;  // PDL hides the rest

constexpr double level_latency_cycles = 15;
constexpr double march_step_latency_cycles = 200;
constexpr double resident_setup_slots = 150;
constexpr double tile_fill_cycles = 1500;  // until a block's first cells have arrived
constexpr double direct_setup_slots = 100;
constexpr double direct_span_slots = 50;
constexpr double strips_share_of_slots = 0.8;

// Memory time that is lost, as a share of the ideal.
constexpr double loss_at_best = 0.02;
constexpr double lost_bytes_per_row = 48;    // in the sectors at a tile's ends
constexpr double loss_in_one_wave = 0.15;    // many short blocks move through memory in order
constexpr double loss_of_lone_block = 0.25;  // it leaves memory idle while it computes

double slots_per_operation(kp::DType dtype, const kp::Machine& machine) {
  switch (dtype) {
    case kp::DType::float64: return machine.schedulers * 32 / machine.float64_lanes;
    case kp::DType::int32: return 1.7;
    case kp::DType::int64: return 6;
    default: return 1;
  }
}

// Two things that overlap, though never perfectly.
double overlapped(double a, double b) { return std::sqrt(std::hypot(a * a, b * b)); }

int shuffles(const Plan& plan) {
  const TileShape& s = plan.shape;
  return (s.rows + 2 * plan.view->corner_reach) * 2 * s.reach_x;
}

// A lone iteration waits for memory alone, so finer things show in a tile of several rows. Padded
// planes load more slowly, more warps keep memory busier, and a tile that marches far drifts
// from the neighbours whose halos it would have found in the cache.
double lone_scatter(const Plan& plan) {
  const TileShape& s = plan.shape;
  if (s.reach_y == 0) return 0;
  if (s.columns > s.packet()) return 0.3;
  return plan.kernel == Kernel::march ? 0.15 * std::min(plan.pass.z.pitch / 64.0, 1.0)
                                      : -0.008 * std::min(s.blocks * s.threads() / 32, 28);
}

}  // namespace

Estimator::Estimator(const Window& window, const kp_device& device)
    : window_(window),
      device_(device),
      machine_(kp::machine_of(device)),
      slots_per_operation_(slots_per_operation(window.dtype, machine_)) {}

int Estimator::registers(const Plan& plan) const {
  const TileShape& s = plan.shape;
  const int cells = s.rows * s.columns;
  const int sums =
      plan.kernel == Kernel::march ? s.levels * (2 * s.reach_z * cells + (s.is_paired ? 1 : 0)) : 0;
  const int halo = std::min(shuffles(plan), 4 * s.reach_x) + std::min(2 * s.reach_y, 4) * s.columns;
  // Weights that reach far, or that boundaries must treat apart, keep more cells alive at once.
  const bool is_simple =
      s.reach_x == 1 && s.reach_z <= 1 && window_.grid.boundary != Boundary::fixed;
  const int spare = is_simple ? 0 : is_folding(window_.grid.boundary) ? cells : cells / 2;
  const int numbers = sums + cells * (s.has_source ? 5 : 3) / 2 + halo +
                      (s.reach_y > 0 && !is_folding(window_.grid.boundary) ? 0 : spare);
  const int wrapped =
      window_.grid.boundary == Boundary::wrap ? s.columns / s.load_vector : 0;
  const int per_level = (s.has_source ? 2 : 0) + (is_simple ? 0 : 2) + s.number_bytes / 4;
  return numbers * s.number_bytes / 4 + s.levels * per_level + 2 * s.reach_y + 2 * s.rows +
         wrapped + (s.moves_in_bulk ? 4 : 24);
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
  const double each = s.is_paired ? 4 + 1.0 / s.columns : static_cast<double>(plan.view->operations());
  const double operations = (each - 1 + 1.0 / s.period) * s.rows * s.columns;
  const double others = 2 * shuffles(plan) * words + 4 * packets + 2;
  return {std::max(operations * slots_per_operation_,
                   operations * std::min(slots_per_operation_, 1.5) + others),
          shuffles(plan) * words + 4 * packets};
}

Estimator::Work Estimator::copy_work(const Plan& plan) const {
  const TileShape& s = plan.shape;
  const double cells = s.rows * s.columns;
  const double loads = (cells / s.stages / s.load_vector) * (s.has_source ? 2 : 1);
  const double stores = (cells / s.stages / s.store_vector);
  const double packets = cells / s.packet();
  if (s.moves_in_bulk) return {70.0 / s.burst + 10 + 2 * packets, 4 * packets * (2 + 1.0 / s.stages)};
  return {(s.stages > 1 ? 70.0 : 50.0) / s.burst + 10 + 4 * loads + 5 * stores + 2 * packets,
          4 * packets * (2 + 2.5 / s.stages)};
}

double Estimator::memory_cycles(double cells_read) const {
  const auto cells = static_cast<double>(window_.grid.cells);
  const auto bytes = static_cast<double>(kp::size_of(window_.dtype));
  const double reads = window_.has_source ? 2 : 1;
  const double through_cache = (cells_read * reads + cells) * bytes / machine_.l2_bytes_per_cycle;
  const bool fits_cache = cells * bytes * (reads + 1) < static_cast<double>(device_.l2_bytes) / 2;
  const double from_memory = (std::lerp(cells, cells_read, halo_miss_rate) * reads + cells) *
                             bytes / (share_of_bandwidth * machine_.memory_bytes_per_cycle);
  return std::max(through_cache, fits_cache ? 0 : from_memory) / device_.multiprocessors;
}

double Estimator::tiled_cycles(const Plan& plan) const {
  const TileShape& s = plan.shape;
  const Pass& pass = plan.pass;
  const bool marches = plan.kernel == Kernel::march;
  const Work level = level_work(plan);
  const Work copy = copy_work(plan);
  const double warps = s.threads() / 32.0;
  // A last segment that is short enough fits in beside the others.
  const Int64 tiles = plan.blocks / pass.z.count;
  const Int64 last_length = pass.z.extent - Int64{pass.z.count - 1} * pass.z.pitch;
  const Int64 long_each = kp::ceil_div(plan.blocks - tiles, device_.multiprocessors);
  const Int64 spare = long_each * device_.multiprocessors - (plan.blocks - tiles);
  const int idle = s.idle_planes(pass.depth);
  const bool fits_in = spare > 0 && pass.sheets.count() == 1 && long_each >= s.blocks &&
                       kp::ceil_div(tiles, spare) * (last_length + idle) <= pass.z.pitch + idle;
  const Int64 blocks_each = fits_in ? long_each : kp::ceil_div(plan.blocks, device_.multiprocessors);

  const auto pass_cycles = [&](Int64 depth) {
    const auto levels = static_cast<double>(marches ? std::min<Int64>(s.levels, depth) : depth);
    const double planes = marches ? static_cast<double>(pass.z.pitch + 2 * depth * s.reach_z) : 1;
    const double steps = marches ? planes + s.stages * s.burst : 1;
    const double slots = levels * level.slots + copy.slots + (marches ? 0 : resident_setup_slots);
    const double stalls = (s.reach_y == 0 ? 0 : s.looks_ahead ? 2 : levels) * machine_.barrier_cycles +
                          levels * level_latency_cycles +
                          (marches ? march_step_latency_cycles / s.burst : tile_fill_cycles);
    const auto wave_cycles = [&](Int64 blocks) {
      const double sharing = std::ceil(static_cast<double>(blocks) * warps / machine_.schedulers);
      const double issue =
          overlapped(sharing * slots, std::ceil(warps / machine_.schedulers) * slots + stalls);
      const double transfers =
          static_cast<double>(blocks) * warps * (levels * level.transfers + copy.transfers);
      return blocks == 0 ? 0
                         : steps * overlapped(issue, transfers) + (marches ? tile_fill_cycles : 0);
    };
    const Int64 full_waves = blocks_each / s.blocks;
    const double busy = static_cast<double>(full_waves) * wave_cycles(s.blocks) +
                        wave_cycles(blocks_each % s.blocks);
    const double cells_read = static_cast<double>(plan.blocks) * pass.x.span * (pass.y.span + 2 * s.reach_y) * planes;
    const auto row_bytes = static_cast<double>(pass.x.pitch * kp::size_of(window_.dtype));
    const double scatter = 1 + loss_at_best + (!marches && s.blocks == 1 ? loss_of_lone_block : 0) +
                           lost_bytes_per_row / row_bytes +
                           loss_in_one_wave / static_cast<double>(std::max<Int64>(full_waves, 1));
    return machine_.launch_cycles * (blocks_each == 1 ? one_wave_launch_share : 1) +
           overlapped(busy, (scatter + (window_.iterations == 1 ? lone_scatter(plan) : 0)) *
                                memory_cycles(cells_read));
  };
  const Int64 full_passes = window_.iterations / pass.depth;
  const Int64 rest = window_.iterations % pass.depth;
  return static_cast<double>(full_passes) * pass_cycles(pass.depth) +
         (rest > 0 ? pass_cycles(rest) : 0);
}

double Estimator::strips_cycles(const Plan& plan) const {
  const double busy = plan.strips->slots * slots_per_operation_ * plan.threads() / 32 /
                      machine_.schedulers / strips_share_of_slots;
  const correlate::Tiling& tiling = plan.strips->tiling;
  const double cells_read = static_cast<double>(plan.blocks) * tiling.tile_cells() * tiling.parts();
  return static_cast<double>(window_.iterations) *
         (machine_.launch_cycles + overlapped(busy, memory_cycles(cells_read) / strips_share_of_slots));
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
          overlapped(busy, memory_cycles(cells_read)));
}

}  // namespace stencil
