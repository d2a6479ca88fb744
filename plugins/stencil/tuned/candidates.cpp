// Lists the ways to run a step that fit the device's registers and shared memory.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tuned/estimate.hpp"

namespace stencil {
namespace {

// These keep a kernel's compilation to a second or two.
constexpr double most_instructions = 3600;
constexpr int most_slice_taps = 170;
constexpr int most_reach = 32;
constexpr int wide_reach = 8;
constexpr std::size_t most_tiled_taps = 5000;
constexpr double most_strip_weights = 1 << 15;

constexpr int longest_loop = 1100;  // multiply-adds; more overflow the instruction cache
constexpr int most_thread_registers = 255;
constexpr int spare_registers = 4;  // in a tile of many rows, whose planes leave spills no L1 cache
constexpr int most_threads = 512;
constexpr int most_levels = 12;
constexpr int most_cells_a_thread = 32;
constexpr Int64 most_blocks = (Int64{1} << 31) - 1;
constexpr Int64 longest_segment = 1 << 28;

class Search {
public:
  Search(const Window& window, const kp_device& device, int least_levels, std::vector<Plan>& plans)
      : window_(window),
        device_(device),
        estimator_(window, device),
        least_levels_(least_levels),
        plans_(plans) {}

  void try_view(Kernel kernel, View view) {
    const auto is_too_long = [](const auto& slice) {
      return slice.end_tap - slice.first_tap > most_slice_taps;
    };
    if (std::max({view.z.radius, view.y.radius, view.x.radius}) > most_reach ||
        std::ranges::any_of(view.slices, is_too_long) || view.z.extent <= view.z.radius ||
        (kernel == Kernel::march && view.x.extent > most_blocks)) {
      return;
    }
    Plan plan{.kernel = kernel};
    plan.shape = {.number_bytes = kp::size_of(window_.dtype) == 8 ? 8 : 4,
                  .reach_z = view.z.radius,
                  .reach_y = view.y.radius,
                  .reach_x = view.x.radius,
                  .colours = view.colours,
                  .has_source = window_.has_source,
                  .has_plain_path = view.operations() < 100,
                  .is_paired = view.is_even_cross() && !window_.has_source &&
                               window_.grid.boundary != Boundary::mirror,
                  .loads_images = is_folding(window_.grid.boundary) && view.z.radius >= wide_reach};
    period_ = view.scaling_period(window_);
    plan.pass.sheets = view.sheets;
    plan.view = std::make_shared<const View>(std::move(view));
    try_tiles(plan);
  }

private:
  void try_tiles(Plan plan) {
    TileShape& s = plan.shape;
    s.load_vector = static_cast<int>(std::gcd(plan.view->x.extent, s.packet()));
    // Other numbers of packets would need padding in shared memory that the copies cannot follow.
    for (const int packets : {1, 2, 3, 4, 5, 7, 8, 9, 11, 16}) {
      s.columns = packets * s.packet();
      for (s.rows = 1; s.rows <= 9 && s.rows * s.columns <= most_cells_a_thread; ++s.rows) {
        if (s.columns < s.colours) continue;
        if (s.rows > 1 && s.reach_y == 0 && (plan.view->y.extent == 1 || s.reach_x > 0)) continue;
        for (s.lanes = 8; s.lanes <= 32; s.lanes *= 2) {
          for (const int warps : {1, 2, 4, 6, 8, 12, 16}) {
            s.groups = warps * 32 / s.lanes;
            if (warps > 1 && s.reach_y == 0 && (warps > 4 || s.height() > plan.view->y.extent))
              break;
            plan.kernel == Kernel::resident ? try_resident(plan) : try_marching(plan);
          }
        }
      }
    }
  }

  void try_resident(Plan plan) {
    plan.shape.stores_own_cells = plan.shape.columns == plan.shape.packet();
    if (!fit_on_device(plan)) return;
    Int64 last = 0;
    for (const Int64 most : {1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 20, 24, 32, 48, 64, 128, 1 << 16}) {
      const Int64 depth = kp::ceil_div(window_.iterations, kp::ceil_div(window_.iterations, most));
      if (depth != std::exchange(last, depth)) try_cuts(plan, static_cast<int>(depth));
    }
  }

  // TMA takes aligned rows, and lays them in shared memory as they lie in the grid.
  bool suits_tma(const Plan& plan) const {
    constexpr int longest_box = 256;
    const TileShape& s = plan.shape;
    const View& view = *plan.view;
    const bool wraps = window_.grid.boundary == Boundary::wrap;
    if (device_.compute_capability < 90 || s.load_vector < s.packet() || s.run() > s.columns ||
        kp::size_of(window_.dtype) < 4) {
      return false;
    }
    if (s.reach_y == 0) return s.height() == 1 && (!wraps || s.width() <= view.x.extent);
    return !wraps && view.sheets.count() == 1 && s.height() + 2 * s.reach_y <= longest_box &&
           std::max(view.z.extent, view.y.extent) <= longest_segment;
  }

  void try_marching(Plan plan) {
    TileShape& s = plan.shape;
    const bool is_line = s.reach_y == 0 && s.team() == 32;
    s.uses_tma = suits_tma(plan);
    if (is_line && device_.compute_capability >= 90) {
      s.flow = Flow::ring;
      try_stages(plan, {1, 2, 3, 4, 6, 8, 12}, {1, 2, 3, 4, 6, 8});
      if (s.uses_tma) return;
    } else if (s.reach_y > 0 && s.columns == s.packet()) {
      s.flow = Flow::lone;
      s.stores_own_cells = true;
      try_stages(plan, {1}, {1, 2});
    }
    s.stores_own_cells = false;
    s.uses_tma = false;
    s.flow = Flow::handover;
    if (is_line) return try_stages(plan, {1, 2, 3, 4, 8}, {1, 2, 3, 4});
    if (s.reach_y > 0) return try_stages(plan, {1, 2, 3, 4, 8}, {1});
    try_stages(plan, {1}, {1});
  }

  void try_stages(Plan plan, std::initializer_list<int> counts, std::initializer_list<int> bursts) {
    TileShape& s = plan.shape;
    const bool is_star = plan.view->ends_in_a_point();
    const Int64 iterations = s.loads_images ? 1 : window_.iterations;
    for (const int stages : counts) {
      s.stages = stages;
      if (s.threads() > most_threads) break;
      for (s.levels = 1; s.levels <= most_levels; ++s.levels) {
        if (s.levels * (stages - 1) >= iterations ||
            (s.levels - least_levels_) * stages >= iterations)
          break;
        s.period = std::gcd(s.levels, period_);
        s.looks_ahead = s.reach_y > 0 && s.levels > 1 && s.has_plain_path && is_star;
        for (const int burst : bursts) {
          s.burst = burst;
          // A star's planes change registers, and each turn of its loop has to move them back.
          const bool unrolls_all =
              s.flow == Flow::ring && burst <= 4 && !s.is_paired &&
              plan.view->operations() * s.columns * s.levels * burst <= longest_loop;
          s.unrolling = !is_star ? 1 : unrolls_all ? burst : 2 - burst % 2;
          if (s.flow == Flow::lone && burst > 1 && (!is_star || s.has_source)) break;
          if (fit_with_steps_ahead(plan))
            try_cuts(plan, static_cast<int>(std::min<Int64>(s.levels * stages, iterations)));
        }
      }
    }
  }

  // More steps of loads are worth having, but not a block. With over two, tiles of many rows drift
  // so far apart that their halos miss the cache.
  bool fit_with_steps_ahead(Plan& plan) const {
    TileShape& s = plan.shape;
    const int most = s.flow == Flow::ring ? 12 / s.burst + s.stages / 2 : 2;
    s.steps_ahead = 1;
    if (!fit_on_device(plan)) return false;
    const int blocks = s.blocks;
    do ++s.steps_ahead;
    while (s.steps_ahead <= most && fit_on_device(plan) && s.blocks == blocks);
    --s.steps_ahead;
    s.blocks = blocks;
    return true;
  }

  // Sets how many blocks share a multiprocessor. Each of its four schedulers has its own registers.
  bool fit_on_device(Plan& plan) const {
    const int needed = estimator_.registers(plan);
    const int registers = static_cast<int>(kp::round_up(needed, 8));
    if (needed > most_thread_registers - (plan.shape.reach_y > 0 ? spare_registers : 0) ||
        plan.shared_bytes() > device_.shared_bytes_per_block ||
        plan.shape.rows_moved(plan.shape.reach_y) * plan.shape.columns / plan.shape.load_vector >
            32 ||
        estimator_.code_size(plan) > most_instructions) {
      return false;
    }
    const int warps = std::min(device_.registers_per_multiprocessor / 4 / (32 * registers) * 4, 32);
    plan.shape.blocks = std::min({warps * 32 / plan.threads(), 16,
                                  device_.shared_bytes_per_multiprocessor /
                                      (plan.shared_bytes() + kp::reserved_shared_bytes)});
    return plan.shape.blocks > 0;
  }

  // A tile is `size` cells long and a thread holds `share` of them. Tiles start at multiples of
  // `alignment`. An edge must fall between two threads, so a short axis may leave some idle.
  std::optional<Cut> cut(const Axis& axis, int size, int share, int halo, int alignment) const {
    const bool hangs_over = axis.radius > 0 && window_.grid.boundary == Boundary::wrap;
    const Int64 usable = axis.radius > 0 ? axis.extent / share * share : axis.extent;
    const auto span = static_cast<int>(hangs_over ? size : std::min<Int64>(size, usable));
    if (span < axis.radius + (axis.radius > 0 ? share : 0)) return std::nullopt;
    if (span == axis.extent && !hangs_over) return Cut{axis.extent, axis.stride, 1, span, 0, span};
    const int pitch = (span - 2 * halo) / alignment * alignment;
    if (pitch <= 0) return std::nullopt;
    const Int64 count =
        hangs_over ? kp::ceil_div(axis.extent, pitch) : kp::ceil_div(axis.extent - span, pitch) + 1;
    if (count > most_blocks) return std::nullopt;
    return Cut{axis.extent, axis.stride, static_cast<unsigned>(count), span, halo, pitch};
  }

  void try_cuts(Plan plan, int depth) {
    TileShape& s = plan.shape;
    plan.pass.depth = depth;
    const auto y = cut(plan.view->y, s.height(), s.rows, (depth - 1) * s.reach_y, 1);
    if (!y) return;
    plan.pass.y = *y;
    // Narrower stores allow a narrower halo.
    const int least_vector =
        window_.grid.boundary == Boundary::wrap || s.flow == Flow::ring
            ? s.load_vector
            : std::min(s.flow == Flow::lone ? s.packet() / 2 : 2, s.load_vector);
    int last_pitch = 0;
    for (s.store_vector = s.load_vector; s.store_vector >= least_vector; s.store_vector /= 2) {
      const auto halo = static_cast<int>(kp::round_up(depth * s.reach_x, s.store_vector));
      const auto x = cut(plan.view->x, s.width(), s.columns, halo, s.load_vector);
      if (!x || x->pitch == std::exchange(last_pitch, x->pitch)) continue;
      plan.pass.x = *x;
      s.has_inner_path = plan.kernel == Kernel::march && s.has_plain_path && s.reach_x > 0 &&
                         window_.grid.boundary != Boundary::wrap && x->count > 3;
      keep_best_segments(plan);
    }
  }

  // More segments along z fill the GPU, but each spends steps on its halo.
  void keep_best_segments(Plan plan) {
    const Axis& z = plan.view->z;
    const Int64 tiles = Int64{plan.pass.x.count} * plan.pass.y.count * plan.pass.sheets.count();
    std::optional<Plan> best;
    const auto consider = [&](Int64 length) {
      const Int64 segments = kp::ceil_div(z.extent, length);
      plan.pass.z = {z.extent, z.stride, static_cast<unsigned>(segments),
                     0,        0,        static_cast<int>(length)};
      plan.blocks = tiles * segments;
      if (plan.blocks > most_blocks) return;
      plan.cycles = estimator_.tiled_cycles(plan);
      if (!best || plan.cycles < best->cycles) best = plan;
    };
    Int64 last_length = 0;
    for (const int blocks_each : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256}) {
      if (blocks_each > plan.shape.blocks && blocks_each % plan.shape.blocks != 0) continue;
      const Int64 places = Int64{blocks_each} * device_.multiprocessors;
      const Int64 wanted = std::max<Int64>(places / tiles, 1);
      const Int64 length = std::min(kp::ceil_div(z.extent, wanted), longest_segment);
      if (length == std::exchange(last_length, length)) continue;
      consider(length);
      if (blocks_each > plan.shape.blocks && best && plan.cycles > 1.1 * best->cycles)
        break;  // only worse from here
      // The places left over can take one more segment of each tile, a short one, in several turns.
      const Int64 spare = places - wanted * tiles;
      if (spare <= 0 || blocks_each < plan.shape.blocks || plan.pass.sheets.count() > 1) continue;
      const Int64 turns = kp::ceil_div(tiles, spare);
      const Int64 overhead = plan.shape.idle_planes(plan.pass.depth);
      const Int64 shorter =
          kp::ceil_div(turns * (z.extent + overhead) - overhead, turns * wanted + 1);
      if (shorter < length) consider(shorter);
    }
    if (!best) return;
    // A pass that starts early would otherwise crowd onto the multiprocessors that are free first.
    const Int64 each = kp::ceil_div(best->blocks, device_.multiprocessors);
    if (each < best->shape.blocks)
      best->least_shared_bytes =
          static_cast<int>(device_.shared_bytes_per_multiprocessor / (each + 1));
    plans_.push_back(*best);
  }

  const Window& window_;
  const kp_device& device_;
  Estimator estimator_;
  int least_levels_;
  int period_ = 1;  ///< the longest for the view in hand
  std::vector<Plan>& plans_;
};

Plan direct_plan(const Window& window, const kp_device& device) {
  const Axis& x = window.grid.axes[2];
  const int packet = packet_bytes / static_cast<int>(kp::size_of(window.dtype));
  Plan plan;
  DirectShape& shape = plan.direct;
  shape.run = x.extent < 4 ? 1 : x.radius > 4 && x.extent >= 8 ? 8 : std::max(packet, 4);
  shape.vector =
      x.stride == 1 ? static_cast<int>(std::gcd(x.extent, std::min(packet, shape.run))) : 1;
  plan.blocks = kp::ceil_div(window.grid.cells / x.extent * kp::ceil_div(x.extent, shape.run),
                             DirectShape::block_threads);
  shape.folds_once = x.extent > x.radius + 2 * DirectShape::widest_span;
  Plan best;
  for (const int width : {1, 3, 5, 6, 7, 8, 9, 12, 17, 21, 25, DirectShape::widest_span}) {
    if (width < shape.vector) continue;
    shape.span_width = width;
    plan.cycles =
        Estimator(window, device).direct_cycles(plan, spans_of(window, width, shape.vector).size());
    if (best.blocks == 0 || plan.cycles < best.cycles) best = plan;
  }
  return best;
}

std::optional<Plan> strips_plan(const Window& window, const kp_device& device) {
  const auto& [z, y, x] = window.grid.axes;
  const double weights = (2.0 * z.radius + 1) * (2.0 * y.radius + 1) * (2.0 * x.radius + 1);
  if (weights > most_strip_weights) return std::nullopt;
  Plan plan{.kernel = Kernel::strips};
  plan.strips = std::make_shared<const correlate::Strips>(
      correlate::quickest_strips(correlate::layout_of(window).view, window.dtype, device));
  if (std::isinf(plan.strips->slots)) return std::nullopt;
  plan.shape.number_bytes = static_cast<int>(correlate::number_bytes(window.dtype));
  plan.blocks = plan.strips->tiling.tiles();
  plan.cycles = Estimator(window, device).strips_cycles(plan);
  return plan;
}

}  // namespace

std::vector<SpanOfTaps> spans_of(const Window& window, int width, int vector) {
  std::vector<SpanOfTaps> spans;
  for (const auto& [offset, weight] : window.taps) {
    const auto& [dz, dy, dx] = offset;
    if (spans.empty() || spans.back().offset[0] != dz || spans.back().offset[1] != dy ||
        dx >= spans.back().offset[2] + width) {
      spans.push_back(
          {{dz, dy, dx - static_cast<int>(modulo(dx, vector))}, std::vector<double>(width)});
    }
    spans.back().weights[dx - spans.back().offset[2]] = weight;
  }
  return spans;
}

std::vector<Plan> candidate_plans(const Window& window, const kp_device& device, int least_levels) {
  std::vector<Plan> plans{direct_plan(window, device)};
  if (const auto strips = strips_plan(window, device)) plans.push_back(*strips);
  if (window.taps.size() > most_tiled_taps) return plans;
  Search search(window, device, least_levels, plans);
  for (const Kernel kernel : {Kernel::resident, Kernel::march}) {
    for (View& view : views_of(window, kernel == Kernel::march))
      search.try_view(kernel, std::move(view));
  }
  return plans;
}

}  // namespace stencil
