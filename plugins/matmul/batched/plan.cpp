// Shapes the two kernels for batches of small products, and gives each a rough time.
#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <numeric>

#include "tuned/fitted.hpp"
#include "tuned/slicing.hpp"

namespace matmul {
namespace {

/// A task runs through all of k alone, and a patch sums it in one float32.
constexpr Int64 longest_k = 512;
constexpr Int64 longest_k_of_a_patch = 64;

int power_of_two_for(Int64 extent, int least, int most) {
  return static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<Int64>(extent, least, most)));
}

class BatchedPlanner {
public:
  BatchedPlanner(const Step& step, const kp::Problem& problem)
      : product_(step.product),
        bytes_(step.element_bytes()),
        packet_(static_cast<int>(16 / bytes_)),
        slicer_(step, problem),
        machine_(kp::machine_of(problem.device())),
        multiprocessors_(problem.device().multiprocessors) {}

  Candidate patches() const {
    Plan plan{.kernel = Kernel::patches};
    BatchedShape& tile = plan.batched;
    tile.columns = static_cast<int>(std::gcd(product_.n, packet_));
    // Short patches keep a warp's stores together, and tall ones reuse more of b.
    const bool is_whole_packet = tile.columns == packet_;
    const Int64 most_rows = is_whole_packet && product_.k <= 16 ? 2 : 5;
    tile.rows = static_cast<int>(kp::ceil_div(product_.m, kp::ceil_div(product_.m, most_rows)));
    if (tile.rows == 5 && product_.m > 10) tile.rows = 4;
    tile.depth =
        product_.k % 2 != 0 && product_.k < packet_ ? 1 : power_of_two_for(product_.k, 1, packet_);
    tile.in_flight = std::max(16 / tile.depth, 1);

    const double terms = count(tile) * tile.rows * tile.columns * padded_k(tile.depth);
    const double lanes = bytes_ == 8 ? machine_.float64_lanes : machine_.float32_lanes;
    const double loaded = count(tile) * (tile.rows + tile.columns) * padded_k(tile.depth) *
                          std::max<double>(bytes_, 4);
    return timed(plan,
                 terms / (fitted::patch_share * lanes) + loaded / (4 * fitted::l1_bytes_per_cycle),
                 count(tile) / 1024 * std::ceil(padded_k(tile.depth) / 16));
  }

  /// For one large product, warp tiles keep up with their estimate only in float32 that they can
  /// load in whole packets.
  double slowing_if_single() const {
    const bool is_ragged = product_.a.pitch() % packet_ != 0 || product_.b.pitch() % packet_ != 0;
    return product_.batches == 1 && (bytes_ != 4 || is_ragged) ? fitted::slowing_of_a_single_product
                                                               : 1;
  }

  Candidate warp_tiles(double slowing = 1) const {
    Plan plan{.kernel = Kernel::warp_tiles, .in_float64 = bytes_ > 2};
    BatchedShape& tile = plan.batched;
    tile.rows = power_of_two_for(product_.m, 16, 32);
    tile.columns = power_of_two_for(product_.n, 8, 32);
    tile.depth = power_of_two_for(kp::ceil_div(product_.k, 4), bytes_ == 2 ? 4 : 2, packet_);
    tile.in_flight = product_.k > 4 * tile.depth ? 2 : 1;
    tile.resident_blocks = resident_blocks(tile);
    // Rows of a stay in the cache for a sweep, which is as long as still leaves several waves.
    const double resident = static_cast<double>(tile.resident_blocks) * warp_tile_threads / 32;
    const double tiles = count(tile) * tile.sweep;
    while (tile.sweep < 8 && tile.sweep * tile.columns < product_.n && count(tile) > 4 * resident)
      tile.sweep *= 2;

    const int step = 4 * tile.depth * tile.in_flight;
    const double terms = tiles * tile.rows * tile.columns * padded_k(step);
    const double multiplying =
        bytes_ == 2 ? 0 : terms / (fitted::float64_mma_share * 2 * machine_.float64_lanes);
    const double loaded =
        tiles * (tile.rows + tile.columns) * padded_k(step) * static_cast<double>(bytes_);
    const double working = slowing * std::max(multiplying, loaded / fitted::l1_bytes_per_cycle);
    Candidate candidate = timed(plan, working, std::ceil(tiles / resident) * padded_k(step) / step);
    if (std::min(product_.m, product_.n) * product_.k * bytes_ > fitted::operand_bytes_in_l1)
      candidate.cycles *= fitted::slowing_beyond_l1;
    return candidate;
  }

private:
  /// By the registers that a lane's sums and loads take.
  int resident_blocks(const BatchedShape& tile) const {
    constexpr Int64 registers = 65536;
    constexpr Int64 for_addresses = 40;
    const Int64 sums = tile.rows * tile.columns / 32 * (bytes_ == 2 ? 1 : 2);
    const Int64 loads = (tile.rows + tile.columns) / 8 * tile.depth * tile.in_flight * bytes_ / 4;
    return std::clamp<Int64>(registers / warp_tile_threads / (sums + loads + for_addresses), 1, 8);
  }

  /// Tasks for each multiprocessor.
  double count(const BatchedShape& tile) const {
    return static_cast<double>(tile.tasks(product_)) / multiprocessors_;
  }
  double padded_k(Int64 step) const { return static_cast<double>(kp::round_up(product_.k, step)); }

  Candidate timed(const Plan& plan, double busy_cycles, double steps_in_turn) const {
    if (plan.batched.tasks(product_) > INT_MAX) return {};
    const double moving = slicer_.reading_cycles() +
                          slicer_.memory_cycles(static_cast<double>(product_.elements() * bytes_));
    return {plan, slicer_.launch_cycles() +
                      std::max({moving, busy_cycles,
                                steps_in_turn * fitted::batched_step_latency_cycles})};
  }

  Product product_;
  Int64 bytes_;
  int packet_;
  Slicer slicer_;
  kp::Machine machine_;
  double multiprocessors_;
};

}  // namespace

Candidate quickest_batched_plan(const Step& step, const kp::Problem& problem,
                                std::string_view config) {
  const Product& product = step.product;
  const bool emulated = problem.device().kind == KP_DEVICE_EMULATOR;
  // Offsets within a matrix have 32 bits, and operands are read again and again.
  const Int64 largest = std::max(product.m, product.n) * std::max<Int64>(product.k, 1);
  if (product.elements() == 0 || largest > INT_MAX / 2) return {};
  if (!emulated && (product.k == 0 || step.inputs[0].mapped || step.inputs[1].mapped)) return {};

  const BatchedPlanner planner(step, problem);
  const bool has_mma = kp::is_float(step.dtype) && step.precision != Precision::strict &&
                       config != "cores=plain" &&
                       (emulated || problem.device().compute_capability == 90);
  if (config == "kernel=warps" && has_mma) return planner.warp_tiles(planner.slowing_if_single());
  if (config == "kernel=patches" || emulated) return planner.patches();
  Candidate best;
  if (product.k <= longest_k_of_a_patch) best = planner.patches();
  // Patches do worse still there, so the slowing counts only against the general kernels.
  if (product.k <= longest_k && has_mma && planner.warp_tiles().cycles < best.cycles)
    best = planner.warp_tiles(planner.slowing_if_single());
  return best;
}

}  // namespace matmul
