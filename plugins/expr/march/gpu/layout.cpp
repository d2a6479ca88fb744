#include "layout.hpp"

#include <numeric>

#include "../stage.hpp"

namespace expr::march::gpu {
namespace {

constexpr Int64 packet_bytes = 16;
constexpr Int64 bank_row_bytes = 128;

Ring make_ring(Layout& layout, DType dtype, Int64 slots, Halo apron) {
  const Tile& tile = layout.tile;
  const auto size = static_cast<Int64>(size_of(dtype));
  const Int64 packet = std::min(tile.cells, packet_bytes / size);
  const Int64 bank_row = bank_row_bytes / size;
  const bool padded = tile.cells > packet;
  apron.before[columns] = kp::round_up(apron.before[columns], packet);
  apron.after[columns] = kp::round_up(apron.after[columns], packet);
  const Int64 origin = kp::round_up(apron.before[columns], padded ? bank_row : packet);
  const Int64 length = origin + tile.width() + apron.after[columns];
  const Ring ring{layout.shared_bytes, slots, apron, origin,
                  length + (padded ? length / bank_row * packet : 0)};
  layout.shared_bytes +=
      kp::round_up(slots * (tile.to_a_block() * tile.rows + apron.across(rows)) * ring.pitch * size,
                   packet_bytes);
  layout.apron.cover(apron);
  return ring;
}

}  // namespace

Spans spans_of(const Trip& trip, Program Stage::* code) {
  Spans spans;
  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    if (field.stage == nullptr) continue;
    for (const Node& node : (field.stage->*code).nodes) {
      if (!is_neighbour(node)) continue;
      const Cell offset = offset_of(node);
      spans[{trip.source(field, node), trip.age(field, node), offset[rows]}].cover(
          {}, {0, 0, offset[columns]});
    }
  }
  for (const Store& store : trip.stores) {
    if (!trip.fields[store.field].is_scalar) spans.try_emplace({store.field, 0, 0});
  }
  return spans;
}

Layout::Layout(const Trip& of, const Tile& threads)
    : trip(&of), tile(threads), alignment(std::gcd(tile.cells, of.chain->extents[columns])) {
  Int64 narrowest = sizeof(double);
  for (const FieldId id : of.order) {
    const Field& field = of.fields[id];
    if (!field.is_scalar) narrowest = std::min<Int64>(narrowest, size_of(field.dtype));
  }
  alignment = std::min(alignment, packet_bytes / narrowest);
  inset = {0, of.computed.before[rows], kp::round_up(of.computed.before[columns], alignment)};
  owned = {1, tile.rows - of.computed.across(rows),
           tile.width() - inset[columns] - kp::round_up(of.computed.after[columns], alignment)};

  for (const FieldId id : of.order) {
    const Field& field = of.fields[id];
    if (field.is_scalar) continue;
    if (field.stage == nullptr) {
      rings[id] = make_ring(*this, field.dtype, field.oldest() + 1 + tile.prefetch, field.reach);
    } else if (field.oldest_across) {
      rings[id] = make_ring(*this, field.dtype, *field.oldest_across + 1, field.reach);
    }
  }
  // Where a thread's cells take many small stores, the lanes first exchange them, to coalesce
  // those.
  for (std::size_t i = 0; i < of.stores.size(); ++i) {
    const DType dtype = of.fields[of.stores[i].field].dtype;
    const Int64 at_once = std::min<Int64>(alignment, packet_bytes / size_of(dtype));
    if (of.is_whole(of.stores[i]) && tile.cells > 2 * at_once)
      staging[i] = make_ring(*this, dtype, 1, {});
  }
}

Int64 Layout::interior_tiles(Axis axis) const {
  const Int64 extent = trip->chain->extents[axis];
  const Int64 before = inset[axis] + apron.before[axis];
  const Int64 after = (axis == rows ? tile.rows : tile.width()) - inset[axis] + apron.after[axis];
  Int64 count = 0;
  const auto count_within = [&](Int64 begin, Int64 end) {
    if (end < after) return;
    count += std::max<Int64>(
        (end - after) / owned[axis] - kp::ceil_div(begin + before, owned[axis]) + 1, 0);
  };
  Int64 begin = 0;
  for (const Interval& edge : trip->chain->edges[axis]) {
    count_within(begin, edge.begin);
    begin = edge.end;
  }
  count_within(begin, extent);
  return count;
}

}  // namespace expr::march::gpu
