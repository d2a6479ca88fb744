#include "hopper/plan.hpp"

#include <algorithm>
#include <cmath>

#include "tuned/fitted.hpp"

namespace matmul {
namespace {

using namespace fitted;

std::vector<RingTile> tiles_for(const Plan& plan, const Step& step) {
  const bool is_float32 = step.dtype == kp::DType::float32;
  // Split float32 and float64 hold two registers for each element of a tile.
  if (plan.in_float64 && is_float32) return {{128, 64}};
  if (plan.in_float64 || plan.planes == 2) return {{128, 128}, {128, 64}};
  if (plan.is_transposed) return {{128, 256, true}, {128, 128, true}, {128, 64, true}};
  const bool may_transpose = plan.factors[0].along_k && step.product.n % 4 == 0;
  std::vector<RingTile> tiles(one_product_tiles.begin(), one_product_tiles.end());
  std::erase_if(tiles, [&](const RingTile& tile) {
    return is_float32 ? !tile.suits_float32() : tile.is_transposed && !may_transpose;
  });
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
double one_product_cycles(const Plan& plan, const Step& step, const Cover& cover) {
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
             (1 + asking_by_straddling * straddling + asking_by_split_sectors * splitting);
    received += lines * (1 + receiving_by_split_sectors * splitting);
  }
  const double busy = std::min(cover.waves, 1.0);
  const double read = plan.height / 64.0 * (64 + plan.width);
  const double in_shared_memory = (received_line_cycles * received + read_line_cycles * read) *
                                      (1 + slowing_by_a_full_wave * busy) *
                                      (loaded_width > plan.width ? slowing_by_half_boxes : 1) +
                                  partner_cycles * (plan.cluster_blocks() - 1);
  const double loading = kp::overlapped(asked_line_cycles * asked * busy, in_shared_memory);
  const bool is_short_pair =
      plan.height == 64 && plan.cluster_rows == 2 && plan.cluster_columns == 1;
  return kp::overlapped(plan.height * plan.width / ring_sums_per_cycle, loading) *
         (is_short_pair ? slowing_by_short_pairs : 1);
}

Pace pace_of(const Plan& plan, const Step& step, const Cover& cover) {
  const auto tile_bytes = static_cast<double>(plan.width * step.element_bytes());
  if (plan.in_float64) return float64_pace(plan, step);
  if (plan.planes == 2) {
    const double own_lines =
        1.0 * plan.height / plan.cluster_columns + 1.0 * plan.width / plan.cluster_rows;
    return {64,
            (plan.width == 128 ? split_step_cycles_128 : split_step_cycles_64) *
                (cover.hangs_over && cover.waves <= 1 ? slowing_by_idle_blocks : 1) *
                (1 + slowing_by_own_lines * own_lines / (plan.height + plan.width)),
            split_tile_cycles.at(tile_bytes)};
  }
  const double step_cycles = one_product_cycles(plan, step, cover);
  if (step.element_bytes() == 4) {
    const double tile_cycles = tf32_tile_cycles.at(tile_bytes);
    return plan.is_transposed ? Pace{32, tf32_step_slowing * step_cycles, tile_cycles}
                              : Pace{64, step_cycles, tile_cycles};
  }
  const double share = plan.is_transposed && cover.waves <= 1 ? transposing_share : 1;
  return {64, step_cycles, one_product_tile_cycles.at(share * tile_bytes)};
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
      Candidate candidate = slicer.quickest(plan, cover.bands, pace_of(plan, step, cover));
      const Int64 blocks = cover.tiles * candidate.plan.slices.count;
      if (is_large && blocks > cover.places) continue;
      // Unless half the GPU is free, the next such kernel cannot get ready while this one runs.
      if (is_one_product && 2 * blocks > cover.places) candidate.cycles += late_start_cycles;
      best.keep_quicker(candidate);
    }
  }
  return best;
}

}  // namespace matmul
