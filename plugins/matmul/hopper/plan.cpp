#include "hopper/plan.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "tuned/fitted.hpp"

namespace matmul {
namespace {

using namespace fitted;

std::vector<RingTile> tiles_for(const Plan& plan, const Step& step) {
  const bool is_float32 = step.dtype == kp::DType::float32;
  // Split float32 and float64 hold two registers for each element of a tile.
  if ((plan.in_float64 && is_float32) || plan.runs == Runs::compensated) return {{128, 64}};
  if (plan.in_float64 || plan.planes == 2) return {{128, 128}, {128, 64}};
  const auto suits = [&](const RingTile& tile) {
    const bool has_columns_along_k = plan.runs_along_k(tile.is_transposed ? 0 : 1);
    if (is_float32) return plan.planes == 0 ? has_columns_along_k : tile.suits_float32();
    return tile.is_transposed ? has_columns_along_k && step.product.n % 4 == 0
                              : has_columns_along_k || tile.width % 32 == 0;
  };
  using Tiles = std::span<const RingTile>;
  std::vector<RingTile> tiles;
  std::ranges::copy_if(
      is_float32 && plan.planes == 0 ? Tiles(tf32_tiles) : Tiles(one_product_tiles),
      std::back_inserter(tiles), suits);
  return tiles;
}

void keep_widest(std::vector<RingTile>& tiles, int widest) {
  std::erase_if(tiles, [&](const RingTile& tile) { return tile.width > widest; });
  const int width = std::ranges::max(tiles, {}, &RingTile::width).width;
  std::erase_if(tiles, [&](const RingTile& tile) { return tile.width < width; });
}

// Rows and columns of blocks. The more share a load, the less the L2 cache is asked.
constexpr auto clusters = std::to_array<std::pair<int, int>>(
    {{1, 1}, {2, 1}, {1, 2}, {4, 1}, {1, 4}, {2, 2}, {4, 2}, {2, 4}});

// How the plan's tiles cover the result, or its transpose.
struct Cover {
  Cover(const Plan& plan, const Product& product, Int64 multiprocessors)
      : m(plan.is_transposed ? product.n : product.m),
        n(plan.is_transposed ? product.m : product.n) {
    const Int64 band_rows = Int64{plan.cluster_rows} * plan.height;
    const Int64 across = plan.cluster_columns * kp::ceil_div(n, plan.cluster_columns * plan.width);
    bands = {kp::ceil_div(m, band_rows), product.batches * plan.cluster_rows * across, band_rows};
    tiles = bands.count * bands.tiles_each;
    places = plan.cluster_blocks() <= 2                         ? multiprocessors
             : multiprocessors >= multiprocessors_of_a_full_gpu ? places_in_large_clusters
                                                                : 0;
    waves = static_cast<double>(tiles) / static_cast<double>(multiprocessors);
    hangs_over =
        tiles > product.batches * kp::ceil_div(m, plan.height) * kp::ceil_div(n, plan.width);
    if (plan.is_transposed) bands = {1, tiles};  // so that all rows are sliced, or none
  }

  Int64 m, n;
  Bands bands{};
  Int64 tiles;
  Int64 places;  ///< for blocks, on the whole GPU
  double waves;
  bool hangs_over;  ///< some clusters have a block outside the result
};

Pace float64_pace(const Plan& plan, const Step& step) {
  const Product& product = step.product;
  const double busy = std::min(product.m, product.n) <= 32 ? float64_share_if_narrow
                      : product.m <= 64                    ? float64_share_if_short
                                                           : 1;
  const double slowing = product.terms() < terms_to_the_power_limit ? 1 : float64_slowing_by_power;
  const Int64 depth = step_bytes / step.element_bytes();
  return {depth,
          busy * slowing * static_cast<double>(depth) /
              (step.element_bytes() == 4 ? widening_share : 1) *
              (plan.width == 128 ? float64_cycles_128 : float64_cycles_64),
          float64_tile_cycles.at(plan.width)};
}

// For one step of OneProduct or Tf32Product.
double one_product_cycles(const Plan& plan, const Step& step, const Cover& cover,
                          const RingCosts& costs) {
  const bool in_whole_boxes = !plan.is_transposed && !plan.runs_along_k(1);
  const int loaded_width =
      in_whole_boxes ? static_cast<int>(kp::round_up(plan.width, 64)) : plan.width;
  double asked = 0;
  double received = 0;
  for (const int side : {0, 1}) {
    const int input = plan.is_transposed ? 1 - side : side;
    const int alignment =
        plan.planes > 0 ? step_bytes : plan.row_alignment(input, step.element_bytes());
    const double straddling = 1 - 1.0 * alignment / step_bytes;
    const double splitting = alignment < sector_bytes ? 1 : 0;
    const double lines = side == 0 ? plan.height : loaded_width;
    asked += lines / (side == 0 ? plan.cluster_columns : plan.cluster_rows) *
             (1 + asking_by_straddling * straddling + costs.asking_by_split_sectors * splitting);
    received += lines * (1 + receiving_by_split_sectors * splitting);
  }
  const double busy = std::min(cover.waves, 1.0);
  const double read = plan.height / 64.0 * (64 + plan.width);
  const double in_shared_memory =
      (costs.received_line_cycles * received + read_line_cycles * read) *
      (1 + costs.slowing_by_a_full_wave * busy) *
      (loaded_width > plan.width ? slowing_by_half_boxes : 1);
  const double loading = kp::overlapped(costs.asked_line_cycles * asked * busy, in_shared_memory);
  const bool is_awkward = plan.cluster_columns > 1 ? plan.cluster_rows > 1
                                                   : plan.cluster_rows == 2 && plan.height == 64;
  const double multiplying = kp::overlapped(plan.height * plan.width / ring_sums_per_cycle,
                                            busy < 0.25 ? lone_step_cycles : least_step_cycles);
  return kp::overlapped(multiplying, loading) * (is_awkward ? slowing_by_awkward_clusters : 1);
}

Pace one_product_pace(const Plan& plan, const Step& step, const Cover& cover) {
  const bool is_tf32_in_place = step.element_bytes() == 4 && plan.planes == 0;
  const RingCosts& costs = is_tf32_in_place   ? ring_in_tf32
                           : plan.planes == 1 ? ring_on_tf32_copies
                                              : ring_in_16_bits;
  const bool splits_sectors = step.product.n * step.element_bytes() % sector_bytes != 0;
  const double stored = static_cast<double>(plan.width * step.element_bytes()) *
                        (plan.height == 64 ? short_tile_share : 1) *
                        (plan.is_transposed && cover.waves <= 1 ? transposing_share : 1) *
                        (splits_sectors ? costs.storing_by_split_sectors : 1);
  return {is_tf32_in_place ? 32 : 64, one_product_cycles(plan, step, cover, costs),
          costs.tile_cycles.at(stored)};
}

Pace split_pace(const Plan& plan, const Step& step, const Cover& cover) {
  const double step_cycles = plan.runs == Runs::compensated ? compensated_step_cycles
                             : plan.width == 128            ? split_step_cycles_128
                                                            : split_step_cycles_64;
  const double own_lines =
      1.0 * plan.height / plan.cluster_columns + 1.0 * plan.width / plan.cluster_rows;
  return {
      64,
      step_cycles * (cover.hangs_over && cover.waves <= 1 ? slowing_by_idle_blocks : 1) *
          (1 + slowing_by_own_lines * own_lines / (plan.height + plan.width)),
      split_tile_cycles.at(plan.width) * (step.product.n % 4 == 0 ? 1 : split_slowing_by_odd_rows)};
}

Pace pace_of(const Plan& plan, const Step& step, const Cover& cover) {
  if (plan.in_float64) return float64_pace(plan, step);
  return plan.planes == 2 ? split_pace(plan, step, cover) : one_product_pace(plan, step, cover);
}

}  // namespace

Candidate with_best_ring_tile(Plan plan, const Step& step, const kp::Problem& problem, int widest) {
  const Slicer slicer(step, problem);
  std::vector<RingTile> tiles = tiles_for(plan, step);
  if (widest != 0) keep_widest(tiles, widest);
  plan.backs_off = step.element_bytes() == 2 && plan.factors[0].along_k;
  const bool is_one_product = !plan.in_float64 && plan.planes < 2;
  Candidate best;
  for (const RingTile& tile : tiles) {
    plan.height = tile.height;
    plan.width = tile.width;
    plan.is_transposed = tile.is_transposed;
    for (const auto& [rows, columns] : clusters) {
      plan.cluster_rows = rows;
      plan.cluster_columns = columns;
      const Cover cover(plan, step.product, problem.device().multiprocessors);
      plan.runs_across =
          cover.waves <= 1 && (rows == 2 || (columns == 1 && tile.height > tile.width));
      // Large clusters leave multiprocessors idle, so they pay only in one wave of quick steps.
      const bool is_large = plan.cluster_blocks() > 2;
      if (is_large && (!is_one_product || cover.tiles > cover.places)) continue;
      Cover crowded = cover;
      crowded.waves = std::max(cover.waves, 1.0);
      Candidate candidate = slicer.quickest(plan, cover.bands, pace_of(plan, step, cover),
                                            pace_of(plan, step, crowded));
      const Int64 blocks = cover.tiles * candidate.plan.slices.count;
      if (is_large && blocks > cover.places) continue;
      // Unless half the GPU is free, the next such kernel cannot get ready while this one runs.
      if (is_one_product && 2 * blocks > cover.places) candidate.cycles += late_start_cycles;
      if (plan.cluster_blocks() == 8) candidate.cycles += start_cycles_of_eight;
      best.keep_quicker(candidate);
    }
  }
  return best;
}

}  // namespace matmul
