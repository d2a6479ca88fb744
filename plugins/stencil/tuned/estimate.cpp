#include "tuned/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace stencil {
namespace {

// What these kernels cost beyond what kp::Machine says of the GPU. bench/models.py shows how well
// they fit. A warp's scheduler gives it one slot a cycle.
constexpr double share_of_bandwidth = 0.88;  // of a copy's
constexpr double halo_miss_rate = 0.041;  // neighbouring tiles run together, and share the L2 cache
constexpr double one_wave_launch_share = 0.97;  // PDL hides the rest

// Slots, other than those of the arithmetic.
constexpr double integer_slots = 1.3;  // for a multiply-add
constexpr double shuffle_slots = 0.39;
constexpr double packet_slots = 1.9;
constexpr double rename_slots = 0.69;  // for each word that changes registers
constexpr double load_slots = 1.4;
constexpr double store_slots = 4.9;
constexpr double row_slots = 0.98;
constexpr double plane_slots = 13;  // for a warp that moves one
constexpr double step_slots = 19;
constexpr double careful_slowing = 1.1;  // of the code that tests for the ends of z
constexpr double end_loss = 0.12;  // of a step, for each that a segment at an end takes that way
constexpr double resident_setup_slots = 420;
constexpr double direct_setup_slots = 100;
constexpr double direct_span_slots = 50;
constexpr double strips_share_of_slots = 0.8;

// Cycles of shared memory.
constexpr double shuffle_transfers = 1.2;
constexpr double packet_transfers = 4.4;
constexpr double thread_copy_transfers = 13;  // for a packet, in and out
constexpr double bulk_copy_transfers = 2.5;

// Cycles that a warp waits.
constexpr double level_latency_cycles = 52;
constexpr double exchange_latency_cycles = 16;  // for a barrier, and the rows behind it
constexpr double plane_latency_cycles = 15;
constexpr double march_step_latency_cycles = 150;
constexpr double converting_latency_cycles = 460;  // 16-bit cells cannot be loaded ahead
constexpr double tile_fill_cycles = 200;           // until a block's first cells have arrived
constexpr double lost_warps = 0.11;  // a scheduler takes as long as if it had so many more
constexpr double lost_warps_in_bulk = 0.075;
constexpr double lost_warps_in_integers = 0.57;
constexpr double loss_by_stages_of_rows = 0.048;
constexpr double uneven_warps_loss = 0.032;  // in a block that cannot give each scheduler as many
constexpr double short_segment_loss = 0.04;
constexpr double last_wave_loss = 0.094;  // its blocks finish unevenly

// For overlapped().
constexpr double overlap_of_pipes = 4.1;

// Memory time that is lost, as a share of the ideal.
constexpr double loss_at_best = 0.0053;
constexpr double lost_bytes_per_row = 12;    // in the sectors at a tile's ends
constexpr double loss_in_one_wave = 0.025;   // many short blocks move through memory in order
constexpr double loss_of_lone_block = 0.11;  // it leaves memory idle while it computes
constexpr double loss_one_step_ahead = 0.13;
constexpr double lone_loss_by_padding = 0.3;  // these five are for lone_scatter()
constexpr double lone_loss_by_drift = 0.19;
constexpr double lone_loss_a_row = 0.035;
constexpr double lone_loss_of_two_blocks = 0.055;
constexpr double lone_gain_a_warp = 0.0074;

// Cycles that the power limit takes for each one of these.
constexpr double power_of_slots = 1.2;
constexpr double power_of_memory = 0.16;
constexpr double overlap_of_power = 26;

constexpr double spilled_bytes_to_double = 150;

double slots_per_operation(kp::DType dtype, const kp::Machine& machine) {
  switch (dtype) {
    case kp::DType::float64: return machine.schedulers * 32 / machine.float64_lanes;
    case kp::DType::int32: return integer_slots;
    case kp::DType::int64: return 6;
    default: return 1;
  }
}

// Two things that overlap, though never perfectly: the better, the higher the power.
double overlapped(double a, double b, double power = 4) {
  return std::max(a, b) * std::pow(1 + std::pow(std::min(a, b) / std::max(a, b), power), 1 / power);
}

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
  if (s.columns > s.packet()) return lone_loss_by_padding;
  return plan.kernel == Kernel::march
             ? lone_loss_by_drift * std::min(plan.pass.z.pitch / 64.0, 1.0)
             : lone_loss_a_row * std::max(s.rows - 4, 0) +
                   (s.blocks == 2 ? lone_loss_of_two_blocks : 0) -
                   lone_gain_a_warp * std::min(s.blocks * s.threads() / 32, 32);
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
                        (is_folding(boundary)          ? 0.9
                         : boundary == Boundary::fixed ? 0.55
                                                       : 0);
  const double halos = s.reach_x * (1.25 * (1 + 2 * plan.view->corner_reach) + 0.55 * s.levels) +
                       (s.is_paired ? 2.3 * s.levels : 0);
  const int wrapped =
      boundary != Boundary::wrap
          ? 0
          : s.columns / s.load_vector + (s.reach_y > 0 ? 2 * s.rows_moved(s.reach_y) : 0);
  const int others = plan.kernel == Kernel::resident ? 34 : s.moves_in_bulk ? 21 : 32;
  return static_cast<int>((planes * s.rows * s.columns + halos) * s.number_bytes / 4 +
                          8.5 * s.reach_y + 3 * wrapped) +
         others;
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
  const bool renames = s.period > 1 && s.unrolling == 1 && plan.view->ends_in_a_point();
  const double others = shuffle_slots * shuffles(plan) * words + packet_slots * packets +
                        (renames ? rename_slots * s.rows * s.columns * words : 0);
  return {operations * slots_per_operation_ + others,
          shuffle_transfers * shuffles(plan) * words + packet_transfers * packets};
}

Estimator::Work Estimator::copy_work(const Plan& plan) const {
  const TileShape& s = plan.shape;
  const double cells = s.rows * s.columns;
  const double packets = cells / s.packet();
  const double loaded = cells * (s.has_source ? 1 : 0) +
                        s.columns * s.rows_moved(s.reach_y) * (s.reach_y > 0 ? s.stages : 1);
  const double moving = s.moves_in_bulk ? 0
                                        : load_slots * loaded / s.load_vector +
                                              store_slots * cells / s.store_vector +
                                              (s.reach_y > 0 ? row_slots * s.rows : 0);
  return {step_slots / s.burst + (moving + plane_slots) / s.stages + 2 * packets,
          packets * (2 * packet_transfers +
                     (s.moves_in_bulk ? bulk_copy_transfers : thread_copy_transfers) / s.stages)};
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

double Estimator::busy_cycles(const Plan& plan, int depth, double memory) const {
  const TileShape& s = plan.shape;
  const bool marches = plan.kernel == Kernel::march;
  const Work level = level_work(plan);
  const Work copy = copy_work(plan);
  const double warps = s.threads() / 32.0;
  const double levels = marches ? std::min(s.levels, depth) : depth;
  const double steps = marches ? plan.pass.z.pitch + s.idle_planes(depth) +
                                     (window_.grid.boundary == Boundary::wrap
                                          ? 0
                                          : end_loss * (s.levels + 2) * s.reach_z)
                               : 1;
  const bool is_careful = marches && (depth % s.levels != 0 || !s.has_plain_path);
  const double slots = levels * level.slots * (is_careful ? careful_slowing : 1) + copy.slots +
                       (marches ? 0 : resident_setup_slots);
  const double exchanges = s.reach_y == 0 ? 0 : s.looks_ahead ? 2 : levels;
  const double step_latency =
      march_step_latency_cycles +
      (kp::size_of(window_.dtype) == 2
           ? converting_latency_cycles * static_cast<double>(kp::ceil_div(s.burst, s.stages))
           : 0);
  const double stalls =
      exchanges * exchange_latency_cycles + levels * level_latency_cycles +
      (marches ? plane_latency_cycles + step_latency / s.burst : tile_fill_cycles);
  const auto wave_cycles = [&](Int64 blocks) {
    if (blocks == 0) return 0.0;
    const double sharing = std::ceil(static_cast<double>(blocks) * warps / machine_.schedulers);
    const double issue =
        overlapped((sharing + (s.moves_in_bulk               ? lost_warps_in_bulk
                               : kp::is_float(window_.dtype) ? lost_warps
                                                             : lost_warps_in_integers)) *
                       slots,
                   std::ceil(warps / machine_.schedulers) * slots + stalls) *
        (s.threads() % 128 == 0 ? 1 : 1 + uneven_warps_loss) *
        (s.reach_y > 0 && s.stages > 1 ? 1 + loss_by_stages_of_rows : 1);
    const double transfers =
        static_cast<double>(blocks) * warps * (levels * level.transfers + copy.transfers);
    return steps * overlapped(issue, transfers, overlap_of_pipes) +
           (marches ? tile_fill_cycles : 0);
  };
  const Int64 blocks = blocks_each(plan);
  const Int64 earlier_waves = (blocks - 1) / s.blocks;
  const double last = wave_cycles((blocks - 1) % s.blocks + 1);
  const bool ends_unevenly = marches && s.blocks > 1 && blocks > 1;
  const double timely =
      static_cast<double>(earlier_waves) * wave_cycles(s.blocks) +
      last * (1 + (ends_unevenly ? last_wave_loss : 0) +
              (blocks * device_.multiprocessors < plan.blocks ? short_segment_loss : 0));
  // A long run is held to the card's power, which instructions and memory share.
  const double issued =
      static_cast<double>(plan.blocks) / device_.multiprocessors * warps / machine_.schedulers *
      slots *
      (marches ? static_cast<double>(plan.pass.z.extent) / plan.pass.z.count + depth * s.reach_z
               : 1);
  return overlapped(timely, power_of_slots * issued + power_of_memory * memory, overlap_of_power);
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
  const double loss =
      loss_at_best + lost_bytes_per_row / row_bytes +
      (marches         ? s.steps_ahead * s.burst == 1 ? loss_one_step_ahead : 0
       : s.blocks == 1 ? loss_of_lone_block
                       : 0) +
      loss_in_one_wave / static_cast<double>(std::max<Int64>(blocks / s.blocks, 1)) +
      (window_.iterations == 1 ? lone_scatter(plan) : 0);
  const double memory = memory_cycles(cells_read);
  return machine_.launch_cycles * (blocks == 1 ? one_wave_launch_share : 1) +
         overlapped(busy_cycles(plan, depth, memory), (1 + loss) * memory);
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
          overlapped(busy, memory_cycles(cells_read) / strips_share_of_slots));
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
