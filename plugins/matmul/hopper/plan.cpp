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

// How the plan's tiles cover the result, or its transpose.
struct Cover {
  Cover(const Plan& plan, const Product& product, Int64 multiprocessors)
      : m(plan.is_transposed ? product.n : product.m),
        n(plan.is_transposed ? product.m : product.n) {
    const Int64 band_rows = Int64{plan.cluster_rows} * plan.height;
    const Int64 across = plan.cluster_columns * kp::ceil_div(n, plan.cluster_columns * plan.width);
    bands = {kp::ceil_div(m, band_rows), product.batches * plan.cluster_rows * across, band_rows};
    const Int64 tiles = bands.count * bands.tiles_each;
    waves = static_cast<double>(tiles) / static_cast<double>(multiprocessors);
    hangs_over =
        tiles > product.batches * kp::ceil_div(m, plan.height) * kp::ceil_div(n, plan.width);
    if (plan.is_transposed) bands = {1, tiles};  // so that all rows are sliced, or none
  }

  Int64 m, n;
  Bands bands{};
  double waves;
  bool hangs_over;  ///< some clusters have a block outside the result
};

Pace float64_pace(const Plan& plan, const Step& step, double tile_cycles) {
  const Product& product = step.product;
  const double busy = std::min(product.m, product.n) <= 32 ? float64_share_if_narrow
                      : product.m <= 64                    ? float64_share_if_short
                                                           : 1;
  const Int64 depth = step_bytes / step.element_bytes();
  return {depth,
          busy * static_cast<double>(depth) *
              (plan.width == 128 ? float64_cycles_128 : float64_cycles_64),
          tile_cycles};
}

// For one step of OneProduct or Tf32Product.
double one_product_cycles(const Plan& plan, const Step& step, const Cover& cover) {
  const auto straddles = [&](int input) {
    const Int64 pitch =
        plan.copies[input].pitch > 0 ? plan.copies[input].pitch : plan.factors[input].inner();
    return plan.planes == 0 && pitch * step.element_bytes() % step_bytes != 0;
  };
  const bool in_whole_boxes = !plan.is_transposed && !plan.runs_along_k(1);
  const int loaded_width =
      in_whole_boxes ? static_cast<int>(kp::round_up(plan.width, 64)) : plan.width;
  const double own_rows = 1.0 * plan.height / plan.cluster_columns;
  const double own_columns = 1.0 * loaded_width / plan.cluster_rows;
  // The larger operand is the more likely to miss the cache.
  const double own_lines = std::lerp(
      own_columns, own_rows, static_cast<double>(cover.m) / static_cast<double>(cover.m + cover.n));
  const double read_lines = plan.height / 64.0 * (64 + plan.width);
  const double loading =
      (own_line_cycles * own_lines + read_line_cycles * read_lines +
       (straddles(0) || straddles(1) ? straddling_line_cycles * (own_rows + own_columns) : 0)) *
      (1 + slowing_by_a_full_wave * std::min(cover.waves, 1.0)) *
      (loaded_width > plan.width ? slowing_by_half_boxes : 1) *
      (plan.height == 64 && plan.cluster_rows == 2 ? slowing_by_short_pairs : 1);
  const double multiplying = plan.height * plan.width / ring_sums_per_cycle;
  return std::sqrt(std::hypot(multiplying * multiplying, loading * loading));
}

Pace pace_of(const Plan& plan, const Step& step, const Cover& cover) {
  const auto tile_bytes = static_cast<double>(plan.width * step.element_bytes());
  if (plan.in_float64) return float64_pace(plan, step, ring_tile_cycles.at(tile_bytes));
  if (plan.planes == 2) {
    const double own_lines =
        1.0 * plan.height / plan.cluster_columns + 1.0 * plan.width / plan.cluster_rows;
    return {64,
            (plan.width == 128 ? split_step_cycles_128 : split_step_cycles_64) *
                (cover.hangs_over && cover.waves <= 1 ? slowing_by_idle_blocks : 1) *
                (1 + slowing_by_own_lines * own_lines / (plan.height + plan.width)),
            ring_tile_cycles.at(tile_bytes)};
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
  Candidate best;
  for (const RingTile& tile : tiles) {
    plan.height = tile.height;
    plan.width = tile.width;
    plan.is_transposed = tile.is_transposed;
    for (const auto& [rows, columns] : {std::pair{1, 1}, {2, 1}, {1, 2}}) {
      plan.cluster_rows = rows;
      plan.cluster_columns = columns;
      const Cover cover(plan, step.product, problem.device().multiprocessors);
      plan.runs_across =
          cover.waves <= 1 && (rows == 2 || (columns == 1 && tile.height > tile.width));
      best.keep_quicker(slicer.quickest(plan, cover.bands, pace_of(plan, step, cover)));
    }
  }
  return best;
}

}  // namespace matmul
