// Chains on the CPU: a tile for each depth, and what it costs.
#include <algorithm>

#include "../../cpu/rates.hpp"
#include "tiles.hpp"

namespace expr::march::cpu {
namespace {

// What the second-level cache of one core can be counted on to hold.
constexpr Int64 cache_bytes = 448 << 10;
constexpr double seconds_an_instruction = 1e-8;  // whatever the length of its row
constexpr double seconds_a_row = 5e-8;
constexpr double least_seconds_a_thread = 3e-5;
constexpr Int64 tiles_a_thread = 8;

// Equal parts of at most `most`.
Int64 even_part(Int64 extent, Int64 most) {
  return kp::ceil_div(extent, kp::ceil_div(extent, most));
}

// One core's time for one row of `count` cells.
double row_seconds(const Program& code, Int64 count) {
  const auto steps = std::ranges::count_if(code.nodes, [](const Node& node) {
    return node.rate == Rate::element && node.kind != Kind::load;
  });
  return seconds_a_row + static_cast<double>(steps) * seconds_an_instruction +
         code.work() * static_cast<double>(count) / expr::cpu::additions_a_second;
}

// Of all the tiles, on one core.
double trip_seconds(const Trip& trip, const Tiling& tiling) {
  const Chain& chain = *trip.chain;
  const Cell counts = tiling.counts(chain.extents);
  const auto edge_share = [&](Axis axis) {
    Int64 cells = 0;
    for (const Interval& edge : chain.edges[axis]) cells += edge.size();
    return static_cast<double>(cells) / static_cast<double>(chain.extents[axis]);
  };
  const double at_edges =
      std::min(edge_share(planes) + edge_share(rows) + edge_share(columns), 1.0);
  const auto strips = static_cast<double>(counts[columns]);
  const auto breaks = static_cast<double>(2 * chain.edges[columns].size() + 2);
  const auto moving = [&](DType dtype) {
    return strips * (seconds_a_row + static_cast<double>(tiling.width() * size_of(dtype)) /
                                         expr::cpu::bytes_a_second);
  };

  double seconds = 0;
  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    if (field.is_scalar) continue;
    const auto made = [&](Axis axis) {
      return static_cast<double>(chain.extents[axis] + counts[axis] * field.halo.across(axis));
    };
    const Stage* stage = field.stage;
    seconds += made(planes) * made(rows) *
               (stage == nullptr
                    ? moving(field.dtype)
                    : strips * std::lerp(row_seconds(stage->interior, tiling.width()),
                                         row_seconds(stage->anywhere, tiling.width()), at_edges) +
                          breaks * row_seconds(stage->anywhere, 1));
  }
  for (const Store& store : trip.stores) {
    if (!trip.is_whole(store)) continue;
    seconds += static_cast<double>(chain.extents[planes] * chain.extents[rows]) *
               moving(trip.fields[store.field].dtype);
  }
  return seconds;
}

std::optional<Tiling> tiling_for(const Trip& trip, const kp_device& device) {
  const Cell& extents = trip.chain->extents;
  Tiling tiling;
  for (const FieldId id : trip.order) tiling.margin.cover(trip.fields[id].halo);
  tiling.margin.before[columns] = kp::round_up(tiling.margin.before[columns], row_alignment);
  const Int64 widest =
      (expr::cpu::block_length - tiling.margin.across(columns)) / row_alignment * row_alignment;
  if (widest < expr::cpu::block_length / 2) return std::nullopt;
  tiling.owned = {extents[planes], 1,
                  kp::round_up(even_part(extents[columns], widest), row_alignment)};
  const Int64 tallest =
      cache_bytes / (std::max<Int64>(ring_bytes_a_cell(trip), 1) * tiling.pitch()) -
      tiling.margin.across(rows);
  if (tallest < 1) return std::nullopt;
  tiling.owned[rows] = even_part(extents[rows], tallest);

  tiling.threads = static_cast<int>(std::clamp<double>(
      trip_seconds(trip, tiling) / least_seconds_a_thread, 1, device.multiprocessors));
  if (tiling.threads == 1) return tiling;
  // Chunks of planes share the work out, but each has to march through its halo.
  const Int64 strips = volume(tiling.counts(extents));
  const Int64 shortest = std::max<Int64>(8 * trip.steps.size(), 1);
  const Int64 chunks = std::max(
      std::min(kp::ceil_div(tiles_a_thread * tiling.threads, strips), extents[planes] / shortest),
      kp::ceil_div(tiling.threads, strips));
  tiling.owned[planes] = kp::ceil_div(extents[planes], chunks);
  return tiling;
}

std::vector<Method> methods_for(const Chain& chain, const kp_device& device) {
  std::vector<Method> methods;
  for (const Int64 depth : useful_depths(chain.passes, 20)) {
    const Trip trip(chain, depth);
    const std::optional<Tiling> tiling = tiling_for(trip, device);
    if (!tiling) break;
    const Int64 tiles = volume(tiling->counts(chain.extents));
    const double idling =
        static_cast<double>(kp::round_up(tiles, tiling->threads)) / static_cast<double>(tiles);
    const double seconds = expr::cpu::launch_seconds + trip_seconds(trip, *tiling) * idling;
    methods.push_back({"depth=" + std::to_string(depth),
                       seconds * static_cast<double>(trip_count(chain.passes, depth)), depth,
                       std::max(scratch_bytes(trip, *tiling),
                                depth > 1 ? scratch_bytes(Trip(chain, depth - 1), *tiling) : 0),
                       0, [tiles = *tiling](const Chain& of, Int64 passes, const kp_device&) {
                         return prepare_tiles(Trip(of, passes), tiles);
                       }});
  }
  if (methods.empty()) throw kp::Refusal("one pass needs more than a core's cache holds");
  return methods;
}

const Registration native(
    {{.name = "march",
      .summary = "streams tiles that stay in the cache along the slowest axis",
      .flags = kp::repeatable | kp::concurrent | kp::unaligned},
     methods_for});

}  // namespace
}  // namespace expr::march::cpu
