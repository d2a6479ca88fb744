#include "tiles.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "../stage.hpp"
#include "code.hpp"

namespace expr::march::cpu {
namespace {

using expr::cpu::register_bytes;

Int64 wrapped(Int64 position, Int64 extent) { return fold(Boundary::wrap, position, extent); }

// The first edge that ends after `coordinate`; an empty one at `extent` if there is none.
Interval next_edge(const std::vector<Interval>& edges, Int64 coordinate, Int64 extent) {
  const auto edge = std::ranges::upper_bound(edges, coordinate, {}, &Interval::end);
  return edge != edges.end() ? *edge : Interval{extent, extent};
}

/// What every launch shares.
struct Schedule {
  Schedule(Trip unrolled, const Tiling& tiles)
      : trip(std::move(unrolled)), tiling(tiles), rings(trip.fields.size()) {
    for (const FieldId id : trip.order) {
      const Field& field = trip.fields[id];
      if (field.stage != nullptr && !codes.contains(field.value)) {
        const auto& both = codes
                               .emplace(field.value, std::array{Code(field.stage->anywhere),
                                                                Code(field.stage->interior)})
                               .first->second;
        registers = std::max({registers, both[0].registers, both[1].registers});
      }
      if (field.is_scalar) continue;
      rings[id] = ring_bytes;
      ring_bytes +=
          kp::round_up((field.oldest() + 1) * tiling.plane_cells() * size_of(field.dtype), 64);
    }
  }

  const Code& code_of(const Field& field, bool interior) const {
    return codes.at(field.value)[interior ? 1 : 0];
  }
  std::size_t thread_bytes() const { return ring_bytes + registers * register_bytes; }

  Trip trip;
  Tiling tiling;
  std::map<std::size_t, std::array<Code, 2>> codes;  // by value
  std::vector<std::size_t> rings;                    // offsets, by field
  std::size_t ring_bytes = 0;
  std::size_t registers = 0;
};

/// Columns of a tile that are all in the interior or all at an edge, and do not cross the seam.
struct Stretch {
  Int64 first;  ///< within the tile
  Int64 count;
  Int64 coordinate;
  bool interior;
  bool on_grid;
};

class Worker {
public:
  Worker(const Schedule& schedule, const Uniforms& uniforms, const kp::Call& call,
         std::span<void*> tensors, int thread)
      : schedule_(schedule),
        trip_(schedule.trip),
        chain_(*trip_.chain),
        tiling_(schedule.tiling),
        uniforms_(uniforms),
        call_(call),
        tensors_(tensors),
        memory_(call.workspace() + thread * schedule.thread_bytes()) {
    // Margins are computed from cells that nobody has written.
    std::memset(memory_, 0, schedule.ring_bytes);
  }

  void march(Int64 tile) {
    const Cell counts = tiling_.counts(chain_.extents);
    for (const Axis axis : {columns, rows, planes}) {
      own_.first[axis] = tile % counts[axis] * tiling_.owned[axis];
      own_.extents[axis] = std::min(tiling_.owned[axis], chain_.extents[axis] - own_.first[axis]);
      tile /= counts[axis];
    }
    find_stretches();
    const Interval owned = own_.along(planes);
    for (Int64 step = owned.begin + trip_.steps.begin; step < owned.end + trip_.steps.end; ++step) {
      for (const FieldId id : trip_.order) {
        const Field& field = trip_.fields[id];
        const Int64 plane = step - field.lag;
        if (field.is_scalar || plane < owned.begin - field.halo.before[planes] ||
            plane >= owned.end + field.halo.after[planes]) {
          continue;
        }
        for (Int64 row = -field.halo.before[rows];
             row < own_.extents[rows] + field.halo.after[rows]; ++row)
          field.stage != nullptr ? compute(id, plane, row) : fetch(id, plane, row);
      }
      for (const Store& store : trip_.stores) write(store, step - trip_.fields[store.field].lag);
    }
  }

private:
  void find_stretches() {
    stretches_.clear();
    const Int64 extent = chain_.extents[columns];
    const Int64 end = own_.extents[columns] + tiling_.margin.after[columns];
    for (Int64 column = -tiling_.margin.before[columns]; column < end;) {
      const Int64 coordinate = wrapped(own_.first[columns] + column, extent);
      const Interval edge = next_edge(chain_.edges[columns], coordinate, extent);
      const bool interior = coordinate < edge.begin;
      const Int64 count = std::min((interior ? edge.begin : edge.end) - coordinate, end - column);
      stretches_.push_back(
          {column, count, coordinate, interior, coordinate == own_.first[columns] + column});
      column += count;
    }
  }

  // The plane is a position on the grid, and the row and column are within the tile.
  std::byte* cell(FieldId id, Int64 plane, Int64 row, Int64 column) const {
    const Field& field = trip_.fields[id];
    const auto slot =
        static_cast<unsigned>(plane - own_.first[planes] + field.halo.before[planes]) %
        static_cast<unsigned>(field.oldest() + 1);
    const Int64 index = slot * tiling_.plane_cells() +
                        (row + tiling_.margin.before[rows]) * tiling_.pitch() + row_alignment +
                        tiling_.margin.before[columns] + column;
    return memory_ + schedule_.rings[id] + index * size_of(field.dtype);
  }

  Cell coordinates(Int64 plane, Int64 row) const {
    return {wrapped(plane, chain_.extents[planes]),
            wrapped(own_.first[rows] + row, chain_.extents[rows]), 0};
  }

  void fetch(FieldId id, Int64 plane, Int64 row) const {
    const Field& field = trip_.fields[id];
    const std::size_t size = size_of(field.dtype);
    const Cell at = coordinates(plane, row);
    const auto* from =
        static_cast<const std::byte*>(tensors_[field.value]) +
        (at[planes] * chain_.extents[rows] + at[rows]) * chain_.extents[columns] * size;
    for (const Stretch& stretch : stretches_) {
      if (pad(id, plane, row, stretch)) continue;
      std::memcpy(cell(id, plane, row, stretch.first), from + stretch.coordinate * size,
                  stretch.count * size);
    }
  }

  // False unless the chain is padded and the stretch is off the grid.
  bool pad(FieldId id, Int64 plane, Int64 row, const Stretch& stretch) const {
    const auto is_on = [&](Axis axis, Int64 at) { return at >= 0 && at < chain_.extents[axis]; };
    if (!chain_.padding ||
        (stretch.on_grid && is_on(planes, plane) && is_on(rows, own_.first[rows] + row)))
      return false;
    kp::visit(trip_.fields[id].dtype, [&]<class T>(T) {
      std::fill_n(reinterpret_cast<T*>(cell(id, plane, row, stretch.first)), stretch.count,
                  convert<T>(*chain_.padding));
    });
    return true;
  }

  void compute(FieldId id, Int64 plane, Int64 row) {
    Cell at = coordinates(plane, row);
    const auto is_interior = [&](Axis axis) {
      return at[axis] < next_edge(chain_.edges[axis], at[axis], chain_.extents[axis]).begin;
    };
    const bool interior_row = is_interior(planes) && is_interior(rows);
    for (const Stretch& stretch : stretches_) {
      if (pad(id, plane, row, stretch)) continue;
      at[columns] = stretch.coordinate;
      run(id, interior_row && stretch.interior, {plane, row, stretch.first}, at, stretch.count);
    }
  }

  void run(FieldId id, bool interior, const Cell& position, const Cell& at, Int64 count) {
    const Field& field = trip_.fields[id];
    const Code& code = schedule_.code_of(field, interior);
    values_ = uniforms_.values(id, interior);
    const expr::cpu::Block block{code.program, &call_.raw(), values_.data(), count};
    const Id result = code.program->outputs[0].value;
    void* const target = cell(id, position[planes], position[rows], position[columns]);
    for (const Code::Step& step : code.element) {
      const Node& node = code.program->nodes[step.id];
      void* const scratch = step.id == result
                                ? target
                                : memory_ + schedule_.ring_bytes + step.scratch * register_bytes;
      if (step.run != nullptr) {
        values_[step.id] = step.run(node, block, scratch);
      } else if (node.kind == Kind::load) {
        const Cell by = offset_of(node);
        values_[step.id] = cell(trip_.source(field, node), position[planes] + by[planes],
                                position[rows] + by[rows], position[columns] + by[columns]);
      } else {
        auto* const cells = static_cast<Int64*>(scratch);
        node.axis == columns ? std::iota(cells, cells + count, at[columns])
                             : std::fill(cells, cells + count, at[node.axis]);
        values_[step.id] = cells;
      }
    }
    if (values_[result] != target)
      std::memcpy(target, values_[result], count * size_of(field.dtype));
  }

  void write(const Store& store, Int64 plane) const {
    const Field& field = trip_.fields[store.field];
    auto* const target = static_cast<std::byte*>(tensors_[chain_.input_count + store.target]);
    const Box& box = store.box;
    const auto shared = [&](Axis axis) {
      return Interval{std::max(box.first[axis], own_.first[axis]),
                      std::min(box.along(axis).end, own_.along(axis).end)};
    };
    const Interval across = shared(columns);
    if (field.is_scalar || target == nullptr || across.size() <= 0) return;
    if (plane < shared(planes).begin || plane >= shared(planes).end) return;
    const std::size_t size = size_of(field.dtype);
    const Int64 planes_before =
        trip_.row_of(store) * box.extents[planes] + plane - box.first[planes];
    for (Int64 row = shared(rows).begin; row < shared(rows).end; ++row) {
      const Int64 rows_before = planes_before * box.extents[rows] + row - box.first[rows];
      std::memcpy(
          target + (rows_before * box.extents[columns] + across.begin - box.first[columns]) * size,
          cell(store.field, plane, row - own_.first[rows], across.begin - own_.first[columns]),
          across.size() * size);
    }
  }

  const Schedule& schedule_;
  const Trip& trip_;
  const Chain& chain_;
  const Tiling& tiling_;
  const Uniforms& uniforms_;
  const kp::Call& call_;
  std::span<void*> tensors_;
  std::byte* memory_;
  Box own_;
  std::vector<Stretch> stretches_;
  std::vector<const void*> values_;
};

}  // namespace

Int64 ring_bytes_a_cell(const Trip& trip) {
  Int64 bytes = 0;
  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    if (!field.is_scalar) bytes += (field.oldest() + 1) * static_cast<Int64>(size_of(field.dtype));
  }
  return bytes;
}

std::size_t scratch_bytes(const Trip& trip, const Tiling& tiling) {
  return Schedule(trip, tiling).thread_bytes() * tiling.threads;
}

TripLauncher prepare_tiles(Trip trip, const Tiling& tiling) {
  return [schedule = Schedule(std::move(trip), tiling)](const kp::Call& call,
                                                        std::span<void*> tensors, Int64 done) {
    const Uniforms uniforms(schedule.trip, std::bind_front(&Schedule::code_of, &schedule), call,
                            tensors, done);
    const Int64 tiles = volume(schedule.tiling.counts(schedule.trip.chain->extents));
#pragma omp parallel num_threads(schedule.tiling.threads)
    {
      Worker worker(schedule, uniforms, call, tensors, omp_get_thread_num());
#pragma omp for schedule(guided) nowait
      for (Int64 tile = 0; tile < tiles; ++tile) worker.march(tile);
    }
  };
}

}  // namespace expr::march::cpu
