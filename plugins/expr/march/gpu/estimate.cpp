#include "estimate.hpp"

#include <algorithm>
#include <kernelpipe/machine.hpp>
#include <set>

#include "../stage.hpp"

namespace expr::march::gpu {
namespace {

constexpr Int64 warp_threads = 32;
constexpr Int64 most_registers = 255;
constexpr double instructions_a_copy = 5;  // with its address, and its test
constexpr double instructions_a_step = 12;
constexpr double cached_instructions = 2000;  // 32 KiB
constexpr double cost_of_a_second_cacheful = 0.1;
constexpr Int64 registers_for_addresses = 36;

Int64 words(DType dtype) { return size_of(dtype) == 8 ? 2 : 1; }

double float64_slowdown(const kp_device& device) {
  const kp::Machine machine = kp::machine_of(device);
  return machine.float32_lanes / machine.float64_lanes;
}

double instructions_a_cell(const Program& code, double float64_cost) {
  double total = 0;
  for (const Node& node : code.nodes) {
    if (node.rate != Rate::element) continue;
    const double width = node.dtype == DType::float64 ? float64_cost : 1;
    if (node.kind == Kind::apply) {
      total += additions_for(code, node) * (node.op == Op::where ? words(node.dtype) : width);
    } else if (node.kind == Kind::fold || node.kind == Kind::gather) {
      total += 4;
    } else if (node.kind == Kind::convert) {
      total += kp::expression::makes_truth(code.nodes[node.arguments[0]].op) ? 0 : 1;
    }
  }
  return total;
}

StepCost step_cost(const Trip& trip, Program Stage::* code, Int64 cells, double float64_cost) {
  StepCost cost{instructions_a_step, 0};
  const auto move = [&](Int64 count, DType dtype, double instructions_each) {
    const Int64 bytes = count * static_cast<Int64>(size_of(dtype));
    cost.instructions += static_cast<double>(kp::ceil_div(bytes, 16)) * instructions_each;
    cost.wavefronts += static_cast<double>(kp::ceil_div(bytes, 4));
  };
  const bool aligned = trip.chain->extents[columns] % cells == 0;
  const auto copy = [&](DType dtype) {
    move(cells, dtype, instructions_a_copy);
    if (!aligned) cost.instructions += 2 * static_cast<double>(cells);
  };
  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    if (field.is_scalar) continue;
    if (field.stage == nullptr) {
      copy(field.dtype);
      continue;
    }
    cost.instructions +=
        instructions_a_cell(field.stage->*code, float64_cost) * static_cast<double>(cells);
    if (code == &Stage::anywhere && trip.padding(field))
      cost.instructions += static_cast<double>(2 + cells * words(field.dtype));
    if (field.oldest_across) move(cells, field.dtype, 2);
  }
  for (const auto& [span, sides] : spans_of(trip, code)) {
    const DType dtype = trip.fields[span.field].dtype;
    if (is_in_ring(trip, span)) {
      const Int64 packet = std::min<Int64>(cells, 16 / size_of(dtype));
      move(cells + kp::round_up(sides.before[columns], packet) +
               kp::round_up(sides.after[columns], packet),
           dtype, span.age > 0 && span.row == 0 ? 3 : 2);
    } else {
      const auto shuffles = static_cast<double>(sides.across(columns) * words(dtype));
      cost.instructions += shuffles;
      cost.wavefronts += shuffles;
    }
  }
  for (const Store& store : trip.stores) {
    if (trip.is_whole(store)) copy(trip.fields[store.field].dtype);
    if (!trip.is_whole(store) && code == &Stage::anywhere) cost.instructions += instructions_a_copy;
  }
  return cost;
}

// The most words, a cell, that have been made in a step and are still to be read in it.
Int64 fresh_words(const Trip& trip) {
  std::vector<FieldId> last_reader(trip.fields.size());
  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    last_reader[id] = id;
    if (field.stage == nullptr) continue;
    for (const Node& node : field.stage->anywhere.nodes) {
      if (is_neighbour(node)) last_reader[trip.source(field, node)] = id;
    }
  }
  std::vector<Int64> change(trip.fields.size() + 1);
  for (const FieldId id : trip.order) {
    if (trip.fields[id].stage == nullptr || trip.fields[id].is_scalar) continue;
    change[id] += words(trip.fields[id].dtype);
    change[last_reader[id] + 1] -= words(trip.fields[id].dtype);
  }
  Int64 live = 0;
  Int64 most = 0;
  for (const Int64 by : change) most = std::max(most, live += by);
  return most;
}

// The most rows that one stage reads, in words a cell.
Int64 operand_words(const Trip& trip) {
  Int64 most = 0;
  for (const std::optional<Stage>& stage : trip.chain->stages) {
    if (!stage) continue;
    std::set<std::tuple<std::size_t, Int64, Int64>> seen;
    Int64 total = 0;
    for (const Node& node : stage->anywhere.nodes) {
      if (is_neighbour(node) &&
          seen.emplace(node.input, offset_of(node)[planes], offset_of(node)[rows]).second)
        total += words(node.dtype);
    }
    most = std::max(most, total);
  }
  return most;
}

}  // namespace

ThreadCost::ThreadCost(const Trip& trip, Int64 cells, const kp_device& device)
    : length(step_cost(trip, &Stage::anywhere, cells, 1).instructions),
      interior(step_cost(trip, &Stage::interior, cells, float64_slowdown(device))),
      anywhere(step_cost(trip, &Stage::anywhere, cells, float64_slowdown(device))) {
  Int64 queued = 0;
  Int64 longest = 0;
  Int64 widest = 1;
  Int64 fetched = 0;
  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    if (field.is_scalar) continue;
    if (field.stage == nullptr) {
      fetched += words(field.dtype);
      continue;
    }
    queued += field.oldest_own * words(field.dtype);
    longest = std::max(longest, field.oldest_own);
    widest = std::max(widest, words(field.dtype));
  }
  registers = registers_for_addresses + cells * (queued + fresh_words(trip) + 2 * widest) * 9 / 8 +
              cells * std::max(fetched, operand_words(trip) * 3 / 5);
  // Both kinds of step run side by side, so the instruction cache has to hold both.
  const auto fitting = static_cast<Int64>((cached_instructions - length) / interior.instructions);
  unroll = std::clamp<Int64>(fitting, 1, std::min<Int64>(longest + 1, 3));
  const double excess = std::max((length + interior.instructions) / cached_instructions - 1, 0.0);
  const auto moves = static_cast<double>(queued * cells);
  anywhere.instructions += moves;
  if (unroll <= longest) interior.instructions += moves / static_cast<double>(unroll);
  if (trip.chain->extents[planes] == 1) return;
  for (StepCost* step : {&interior, &anywhere})
    step->instructions *= 1 + cost_of_a_second_cacheful * excess;
}

Int64 resident_blocks(const Layout& layout, const ThreadCost& cost, const kp_device& device) {
  constexpr Int64 room_for_scalars = 2048;
  if (!layout.has_room() || cost.registers > most_registers) return 0;
  if (layout.shared_bytes + room_for_scalars > device.shared_bytes_per_block) return 0;
  const Int64 warps = layout.tile.to_a_block() * layout.tile.threads() / warp_threads;
  const auto schedulers = static_cast<Int64>(kp::machine_of(device).schedulers);
  const Int64 warps_a_scheduler = device.registers_per_multiprocessor / schedulers /
                                  (kp::round_up(cost.registers, 8) * warp_threads);
  // Every GPU from Turing on holds 32 warps, and more would gain little.
  return std::min({std::min<Int64>(warps_a_scheduler * schedulers, 32) / warps,
                   device.shared_bytes_per_multiprocessor /
                       (layout.shared_bytes + kp::reserved_shared_bytes + 256)});
}

}  // namespace expr::march::gpu
