// Chains on a GPU: which depths and tiles are worth trying, and their kernels.
#include "marcher.hpp"

#include <algorithm>

#include "../../gpu/compile.hpp"
#include "../../gpu/text.hpp"
#include "../runner.hpp"
#include "chunks.hpp"
#include "generate.hpp"

namespace expr::march::gpu {
namespace {

using expr::gpu::format;

// Longer kernels take too long to compile.
constexpr double most_instructions = 4000;

/// As in kernels/march/jobs.cuh.
struct Jobs {
  int interior_planes, edge_planes, extra, count;
};

std::vector<Tile> tiles_for(const Chain& chain, Int64 cells) {
  if (chain.extents[planes] == 1) return {{1, 32, cells, 1}};
  std::vector<Tile> tiles;
  for (const Int64 prefetch : {1, 2, 3}) {
    if (chain.extents[rows] == 1) {
      tiles.push_back({1, 32, cells, prefetch});
      continue;
    }
    for (const Int64 lanes : {8, 16, 32}) {
      for (const Int64 count : {8, 16, 32}) tiles.push_back({count, lanes, cells, prefetch});
    }
  }
  return tiles;
}

TripLauncher prepare_trip(const Chain& chain, Int64 depth, const Tile& tile,
                          const kp_device& device) {
  const Trip trip(chain, depth);
  const Layout layout(trip, tile);
  const ThreadCost cost(trip, tile.cells, device);
  const Int64 expected = std::max<Int64>(resident_blocks(layout, cost, device), 1);
  const kp::JitKernel kernel = expr::gpu::compile(
      device, "march/march",
      {{"constants.cuh", generate_constants(layout, cost.unroll, expected)},
       {"generated.cuh", generate_trip(layout)}},
      static_cast<int>(tile.to_a_block() * tile.threads()), static_cast<int>(layout.shared_bytes));

  const Int64 resident = std::max<Int64>(expected, std::min(kernel.blocks_per_multiprocessor(), 8));
  const Chunks chunks = choose_chunks(layout, cost, resident, device);
  const Int64 interior_chunks = kp::ceil_div(chain.extents[planes], chunks.interior_planes);
  const Jobs jobs{static_cast<int>(chunks.interior_planes), static_cast<int>(chunks.edge_planes),
                  static_cast<int>(chunks.jobs - interior_chunks * layout.tile_count()),
                  static_cast<int>(chunks.jobs)};
  const kp::JitGrid grid{.blocks = kp::ceil_div(chunks.jobs, tile.to_a_block()), .pdl = true};
  return [kernel, grid, jobs](const kp::Call& call, std::span<void*> tensors, Int64 done) {
    Jobs argument = jobs;
    const std::array<void*, 3> arguments{static_cast<void*>(tensors.data()), &done, &argument};
    kernel.launch_packed(call, grid, arguments.data());
  };
}

// A bid is set against those of plain sweeps, and must not win by their error. Theirs are too high
// for data that stays in the cache, by up to twice.
double caution(const Trip& trip, const kp_device& device) {
  const double caches =
      bytes_a_trip(trip) / static_cast<double>(std::max<std::size_t>(device.l2_bytes, 1));
  return 1.1 + 1.2 / (1 + caches * caches);
}

// Those of which each cell is fetched by one tile alone, before that tile stores there.
std::uint64_t overwritable_inputs(const Trip& trip) {
  const Chain& chain = *trip.chain;
  if (chain.passes.count > 1 || !trip.computed.is_empty() || chain.is_probe(chain.outputs[0]))
    return 0;
  const Int64 stored = trip.fields[trip.bound[0][chain.outputs[0]]].lag;
  std::uint64_t inputs = 0;
  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    if (field.stage == nullptr && !field.is_scalar && field.halo.is_empty() && field.lag <= stored)
      inputs |= std::uint64_t{1} << field.value;
  }
  const auto bar_gathered = [&](const Program& program) {
    for (const Node& node : program.nodes) {
      if (node.kind == Kind::gather && node.input < chain.input_count)
        inputs &= ~(std::uint64_t{1} << node.input);
    }
  };
  for (const std::optional<Stage>& stage : chain.stages) {
    if (stage) bar_gathered(stage->anywhere);
  }
  for (const Probe& probe : chain.probes) bar_gathered(probe.program);
  return inputs;
}

void add_methods(const Trip& trip, Int64 cells, const kp_device& device,
                 std::map<std::string, Method>& methods) {
  const ThreadCost cost(trip, cells, device);
  if (cost.length > most_instructions) return;
  const std::uint64_t overwritable = overwritable_inputs(trip);
  const auto trips = static_cast<double>(trip_count(trip.chain->passes, trip.depth));
  for (const Tile& tile : tiles_for(*trip.chain, cells)) {
    const Layout layout(trip, tile);
    const Int64 resident = resident_blocks(layout, cost, device);
    if (resident == 0) continue;
    const double seconds =
        trips * caution(trip, device) * choose_chunks(layout, cost, resident, device).seconds;
    const std::string config =
        format("depth=$0,tile=$1x$2,cells=$3", trip.depth, tile.rows, tile.width(), cells);
    if (methods.contains(config) && methods[config].seconds <= seconds) continue;
    methods[config] = {config,
                       seconds,
                       trip.depth,
                       0,
                       overwritable,
                       [tile](const Chain& chain, Int64 depth, const kp_device& on) {
                         return prepare_trip(chain, depth, tile, on);
                       }};
  }
}

std::vector<Method> methods_for(const Chain& chain, const kp_device& device) {
  const bool is_line = chain.extents[planes] == 1;
  std::map<std::string, Method> methods;
  for (const Int64 depth : useful_depths(chain.passes, is_line ? 32 : 16)) {
    const Trip trip(chain, depth);
    const std::size_t before = methods.size();
    for (Int64 cells = 1; cells <= (is_line ? 16 : 8); cells *= 2)
      add_methods(trip, cells, device, methods);
    if (methods.size() == before) break;
  }
  if (methods.empty()) {
    throw kp::Refusal("one pass needs more registers or shared memory than a block has");
  }
  std::vector<Method> list;
  list.reserve(methods.size());
  for (auto& [config, method] : methods) list.push_back(std::move(method));
  return list;
}

const Registration emulated({spec_on(kp::DeviceKind::emulator), methods_for});
#ifdef KP_WITH_CUDA
const Registration native({spec_on(kp::DeviceKind::cuda), methods_for});
#endif

}  // namespace
}  // namespace expr::march::gpu
