#include "trip.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "../language/apply.hpp"
#include "stage.hpp"

namespace expr::march {
namespace {

void unroll(Trip& trip) {
  const Chain& chain = *trip.chain;
  const auto add_field = [&](std::size_t value, Int64 pass) {
    const std::optional<Stage>& stage = chain.stages[value];
    trip.fields.push_back(
        {value, pass, stage ? &*stage : nullptr, chain.types[value].dtype, chain.is_scalar(value)});
    return trip.fields.size() - 1;
  };
  const auto store = [&](std::size_t value, std::size_t target, Int64 pass, const Box& box) {
    trip.stores.push_back({trip.bound[pass][value], target, pass, box});
  };

  for (Int64 pass = 0; pass < trip.depth; ++pass) {
    std::vector<FieldId> bound(chain.types.size());
    for (std::size_t value = 0; value < bound.size(); ++value) {
      if (chain.is_probe(value)) continue;
      if (pass == 0 || value >= chain.input_count || value == chain.passes.counter) {
        bound[value] = add_field(value, pass);
      } else {
        bound[value] = trip.bound.back()[chain.is_invariant(value) ? value : chain.outputs[value]];
      }
    }
    trip.bound.push_back(std::move(bound));
    for (std::size_t output = 0; output < chain.outputs.size(); ++output) {
      const std::size_t value = chain.outputs[output];
      if (!chain.is_probe(value) && (chain.is_collected(output) || pass + 1 == trip.depth))
        store(value, output, pass, {{}, chain.is_scalar(value) ? Cell{1, 1, 1} : chain.extents});
    }
    std::size_t target = chain.outputs.size();
    for (const History& history : chain.histories)
      store(history.value, target++, pass, history.box);
  }
}

// From the stores backward: which fields are needed at all, and how far round a tile.
void find_halos(Trip& trip) {
  std::set<FieldId> needed;
  for (const Store& store : trip.stores) needed.insert(store.field);
  for (FieldId id = trip.fields.size(); id-- > 0;) {
    const Field& field = trip.fields[id];
    if (!needed.contains(id) || field.stage == nullptr) continue;
    trip.computed.cover(field.halo);
    for (const Node& node : field.stage->anywhere.nodes) {
      if (node.kind != Kind::load) continue;
      const FieldId source = trip.source(field, node);
      needed.insert(source);
      if (!is_neighbour(node)) continue;
      trip.fields[source].halo.cover(field.halo, offset_of(node));
      trip.fields[source].reach.cover({}, offset_of(node));
    }
  }
  trip.order.assign(needed.begin(), needed.end());
}

/// A read of one field by another.
struct Link {
  FieldId reader;
  FieldId source;
  Int64 ahead;      ///< how many planes
  bool across;      ///< from another row
  Int64 least_gap;  ///< between their lags
};

/// Chooses lags that keep few planes waiting.
class Scheduler {
public:
  explicit Scheduler(Trip& trip)
      : fields_(trip.fields), reads_(fields_.size()), readers_(fields_.size()) {
    for (const FieldId id : trip.order) {
      if (fields_[id].stage == nullptr) continue;
      for (const Node& node : fields_[id].stage->anywhere.nodes) {
        if (!is_neighbour(node)) continue;
        const FieldId source = trip.source(fields_[id], node);
        const Cell offset = offset_of(node);
        // Other rows' results become visible at the barrier that ends a step.
        const bool waits = offset[rows] != 0 && fields_[source].stage != nullptr;
        const Link link{id, source, offset[planes], offset[rows] != 0,
                        offset[planes] + (waits ? 1 : 0)};
        reads_[id].push_back(link);
        readers_[source].push_back(link);
        fields_[id].lag = std::max(fields_[id].lag, fields_[source].lag + link.least_gap);
      }
    }
    for (const FieldId id : std::views::reverse(trip.order)) postpone(id);
    for (const FieldId id : trip.order) {
      Field& field = fields_[id];
      for (const Link& link : readers_[id]) {
        Int64& oldest = link.across ? field.oldest_across.emplace(field.oldest_across.value_or(0))
                                    : field.oldest_own;
        oldest = std::max(oldest, age(link));
      }
    }
  }

private:
  Int64 age(const Link& link) const {
    return fields_[link.reader].lag - link.ahead - fields_[link.source].lag;
  }

  // An input waits in shared memory, which is cheap beside registers.
  Int64 waiting_cost(FieldId id) const {
    Int64 oldest = 0;
    for (const Link& link : readers_[id]) oldest = std::max(oldest, age(link));
    const Field& field = fields_[id];
    return oldest * static_cast<Int64>(size_of(field.dtype)) * (field.stage != nullptr ? 4 : 1);
  }

  // Starting as early as it can, a field is made later for as long as that costs nothing.
  void postpone(FieldId id) {
    std::set<FieldId> affected{id};
    for (const Link& link : reads_[id]) affected.insert(link.source);
    const auto cost = [&] {
      Int64 total = 0;
      for (const FieldId any : affected) total += waiting_cost(any);
      return total;
    };
    const auto has_slack = [&](const Link& link) {
      return fields_[link.reader].lag - fields_[id].lag > link.least_gap;
    };
    while (!readers_[id].empty() && std::ranges::all_of(readers_[id], has_slack)) {
      const Int64 before = cost();
      ++fields_[id].lag;
      if (cost() <= before) continue;
      --fields_[id].lag;
      return;
    }
  }

  std::vector<Field>& fields_;
  std::vector<std::vector<Link>> reads_, readers_;
};

}  // namespace

Trip::Trip(const Chain& unrolled, Int64 passes) : chain(&unrolled), depth(passes) {
  unroll(*this);
  find_halos(*this);
  const Scheduler scheduler(*this);
  for (const FieldId id : order) {
    const Field& field = fields[id];
    if (field.is_scalar) continue;
    steps.begin = std::min(steps.begin, field.lag - field.halo.before[planes]);
    longest_lag = std::max(longest_lag, field.lag);
  }
  first_busy_step = longest_lag;
  for (const FieldId id : order) {
    const Field& field = fields[id];
    if (field.stage != nullptr && !field.is_scalar)
      first_busy_step = std::min(first_busy_step, field.lag - field.halo.before[planes]);
  }
  for (const Store& store : stores) {
    const Field& field = fields[store.field];
    steps.end = std::max(steps.end, field.lag);
    if (!field.is_scalar) first_busy_step = std::min(first_busy_step, field.lag);
  }
}

std::optional<Node> Trip::padding(const Field& field) const {
  // What is needed only on the grid need not be fetched from its far side.
  if (field.stage == nullptr && field.halo.is_empty()) return Node{.dtype = field.dtype};
  if (!chain->padding || field.reach.is_empty()) return std::nullopt;
  const Number value = convert(field.dtype, DType::float64, *chain->padding);
  return Node{.dtype = field.dtype, .bits = bits_of(field.dtype, value)};
}

Int64 Trip::age(const Field& reader, const Node& load) const {
  return reader.lag - offset_of(load)[planes] - fields[source(reader, load)].lag;
}

}  // namespace expr::march
