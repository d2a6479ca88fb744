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

constexpr std::size_t cache_line_bytes = 64;

Int64 wrapped(Int64 position, Int64 extent) {
  return kp::resolve(Boundary::wrap, position, extent);
}

// The first edge that ends after `coordinate`; an empty one at `extent` if there is none.
Interval next_edge(const std::vector<Interval>& edges, Int64 coordinate, Int64 extent) {
  const auto edge = std::ranges::upper_bound(edges, coordinate, {}, &Interval::end);
  return edge != edges.end() ? *edge : Interval{extent, extent};
}

/// A stage's read of a neighbour, from a ring.
struct Read {
  Id node;
  FieldId source;
  Int64 age;
  Int64 offset;  ///< in cells, within the plane
};

/// What every launch shares.
struct Schedule {
  Schedule(Trip unrolled, const Tiling& tiles)
      : trip(std::move(unrolled)),
        tiling(tiles),
        rings(trip.fields.size()),
        reads(trip.fields.size()) {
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
      if (field.stage != nullptr)
        reads[id] = {reads_of(field, field.stage->anywhere),
                     reads_of(field, field.stage->interior)};
      rings[id] = ring_bytes;
      ring_bytes +=
          kp::round_up((field.oldest() + 1) * tiling.plane_cells() * size_of(field.dtype), 64);
    }
  }

  std::vector<Read> reads_of(const Field& field, const Program& program) const {
    std::vector<Read> list;
    for (Id id = 0; id < program.nodes.size(); ++id) {
      const Node& node = program.nodes[id];
      if (!is_neighbour(node)) continue;
      const Cell by = offset_of(node);
      list.push_back({id, trip.source(field, node), trip.age(field, node),
                      by[rows] * tiling.pitch() + by[columns]});
    }
    return list;
  }

  const Code& code_of(const Field& field, bool interior) const {
    return codes.at(field.value)[interior ? 1 : 0];
  }
  std::size_t thread_bytes() const { return ring_bytes + registers * register_bytes; }

  Trip trip;
  Tiling tiling;
  std::map<std::size_t, std::array<Code, 2>> codes;     // by value
  std::vector<std::size_t> rings;                       // offsets, by field
  std::vector<std::array<std::vector<Read>, 2>> reads;  // by field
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

/// One thread's last few planes of a field.
struct Ring {
  std::vector<std::byte*> planes{};  ///< by age; each points at the tile's first cell
  Int64 cell_bytes = 0;

  void turn() { std::rotate(planes.begin(), planes.end() - 1, planes.end()); }
  std::byte* cell(Int64 age, Int64 offset) const { return planes[age] + offset * cell_bytes; }
};

class Worker {
public:
  Worker(const Schedule& schedule, const Uniforms& uniforms, const kp::Call& call,
         std::span<void*> tensors, int thread)
      : schedule_(schedule),
        trip_(schedule.trip),
        chain_(*trip_.chain),
        tiling_(schedule.tiling),
        call_(call),
        tensors_(tensors),
        memory_(call.workspace() + thread * schedule.thread_bytes()),
        rings_(trip_.fields.size()),
        values_(trip_.fields.size()) {
    // Margins are computed from cells that nobody has written.
    std::memset(memory_, 0, schedule.ring_bytes);
    const Int64 origin =
        offset(tiling_.margin.before[rows], row_alignment + tiling_.margin.before[columns]);
    for (const FieldId id : trip_.order) {
      const Field& field = trip_.fields[id];
      if (field.is_scalar) continue;
      Ring& ring = rings_[id];
      ring.cell_bytes = static_cast<Int64>(size_of(field.dtype));
      for (Int64 age = 0; age <= field.oldest(); ++age)
        ring.planes.push_back(memory_ + schedule.rings[id] +
                              (age * tiling_.plane_cells() + origin) * ring.cell_bytes);
      values_[id] = {uniforms.values(id, false), uniforms.values(id, true)};
    }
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
        if (!trip_.fields[id].is_scalar) make(id, step - trip_.fields[id].lag);
      }
      for (const Store& store : trip_.stores) write(store, step - trip_.fields[store.field].lag);
    }
  }

private:
  void make(FieldId id, Int64 plane) {
    const Field& field = trip_.fields[id];
    rings_[id].turn();
    const auto& [before, after] = field.halo;
    const Interval owned = own_.along(planes);
    if (plane < owned.begin - before[planes] || plane >= owned.end + after[planes]) return;
    for (Int64 row = -before[rows]; row < own_.extents[rows] + after[rows]; ++row)
      field.stage != nullptr ? compute(id, plane, row) : fetch(id, plane, row);
  }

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

  Int64 offset(Int64 row, Int64 column) const { return row * tiling_.pitch() + column; }

  // In the newest plane. The row and the column are within the tile.
  std::byte* cell(FieldId id, Int64 row, Int64 column) const {
    return rings_[id].cell(0, offset(row, column));
  }

  Cell coordinates(Int64 plane, Int64 row) const {
    return {wrapped(plane, chain_.extents[planes]),
            wrapped(own_.first[rows] + row, chain_.extents[rows]), 0};
  }

  // A tile's rows lie too far apart for the processor to see the next one coming.
  void prefetch_next(const std::byte* row, std::size_t bytes, std::size_t cell_bytes) const {
    const auto next = reinterpret_cast<std::uintptr_t>(row) + chain_.extents[columns] * cell_bytes;
    for (std::size_t at = 0; at < bytes; at += cache_line_bytes) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the tensor
      __builtin_prefetch(reinterpret_cast<const void*>(next + at), 0, 2);
    }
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
      std::memcpy(cell(id, row, stretch.first), from + stretch.coordinate * size,
                  stretch.count * size);
      prefetch_next(from + stretch.coordinate * size, stretch.count * size, size);
    }
  }

  // False unless the chain is padded and the stretch is off the grid.
  bool pad(FieldId id, Int64 plane, Int64 row, const Stretch& stretch) const {
    const auto is_on = [&](Axis axis, Int64 at) { return at >= 0 && at < chain_.extents[axis]; };
    if (!chain_.padding ||
        (stretch.on_grid && is_on(planes, plane) && is_on(rows, own_.first[rows] + row)))
      return false;
    kp::visit(trip_.fields[id].dtype, [&]<class T>(T) {
      std::fill_n(reinterpret_cast<T*>(cell(id, row, stretch.first)), stretch.count,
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
      run(id, interior_row && stretch.interior, offset(row, stretch.first), at, stretch.count);
    }
  }

  void run(FieldId id, bool interior, Int64 first, const Cell& at, Int64 count) {
    const Code& code = schedule_.code_of(trip_.fields[id], interior);
    std::vector<const void*>& values = values_[id][interior ? 1 : 0];
    for (const Read& read : schedule_.reads[id][interior ? 1 : 0])
      values[read.node] = rings_[read.source].cell(read.age, first + read.offset);

    const expr::cpu::Block block{code.program, &call_.raw(), values.data(), count};
    const Id result = code.program->outputs[0].value;
    void* const target = rings_[id].cell(0, first);
    for (const Code::Step& step : code.element) {
      const Node& node = code.program->nodes[step.id];
      void* const scratch = step.id == result
                                ? target
                                : memory_ + schedule_.ring_bytes + step.scratch * register_bytes;
      values[step.id] = scratch;
      if (step.run_sequence != nullptr) {
        step.run_sequence(step.sequence, values.data(), scratch, count);
      } else if (step.run != nullptr) {
        values[step.id] = step.run(node, block, scratch);
      } else {
        auto* const cells = static_cast<Int64*>(scratch);
        node.axis == columns ? std::iota(cells, cells + count, at[columns])
                             : std::fill(cells, cells + count, at[node.axis]);
      }
    }
    if (values[result] != target)
      std::memcpy(target, values[result], count * rings_[id].cell_bytes);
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
      std::byte* const to =
          target + (rows_before * box.extents[columns] + across.begin - box.first[columns]) * size;
      std::memcpy(to, cell(store.field, row - own_.first[rows], across.begin - own_.first[columns]),
                  across.size() * size);
      prefetch_next(to, across.size() * size, size);
    }
  }

  const Schedule& schedule_;
  const Trip& trip_;
  const Chain& chain_;
  const Tiling& tiling_;
  const kp::Call& call_;
  std::span<void*> tensors_;
  std::byte* memory_;
  std::vector<Ring> rings_;                                      // by field
  std::vector<std::array<std::vector<const void*>, 2>> values_;  // of each field's nodes
  Box own_;
  std::vector<Stretch> stretches_;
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
#pragma omp for schedule(dynamic) nowait
      for (Int64 tile = 0; tile < tiles; ++tile) worker.march(tile);
    }
  };
}

}  // namespace expr::march::cpu
