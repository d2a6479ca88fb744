// The tiling of kernels/rows.cu: how many threads it takes to hold a row in registers.

#include "packets.hpp"
#include "tiling.hpp"

namespace expr::gpu {
namespace {

using kp::ceil_div;

// Of a thread's 64 registers, those that may hold its share of the row.
constexpr Int64 most_held_registers = 32;
constexpr Int64 usual_held_registers = 16;
constexpr Int64 least_threads = 128;
constexpr Int64 most_threads = 1024;
// Several blocks on a multiprocessor let one load while another computes.
constexpr Int64 usual_threads = 256;
constexpr Int64 most_cluster_blocks = 8;
constexpr Int64 static_shared_bytes = 48 << 10;

Int64 held_registers_per_element(const Program& program) {
  Int64 registers = 0;
  bool has_doubles = false;
  for (const Node& node : program.nodes) {
    if (is_streamed(node) && !is_broadcast(program, node))
      registers += size_of(node.dtype) == sizeof(double) ? 2 : 1;
    has_doubles |=
        node.rate == Rate::element && node.kind == Kind::apply && node.dtype == DType::float64;
  }
  return std::max<Int64>(registers, has_doubles ? 2 : 1);
}

// Along `inner` each lane has totals of its own, so narrower packets may let one thread take a row.
Int64 lanes_for_rows(const Program& program, Int64 per_element) {
  Int64 lanes = lanes_of(program, false);
  const Int64 per_lane = program.length * per_element + totals_bytes(program) / 4;
  while (program.inner > 1 && lanes > 2 && lanes * per_lane > most_held_registers) lanes /= 2;
  return lanes;
}

}  // namespace

Tiling tile_rows(const Program& program, const kp_device& device, Int64 depth) {
  const Int64 per_element = held_registers_per_element(program);
  const Int64 lanes = lanes_for_rows(program, per_element);
  const bool along_rows = program.inner == 1;
  const Int64 columns = along_rows ? 1 : program.inner / lanes;
  const Int64 steps = along_rows ? program.length / lanes : program.length;
  const auto depth_within = [&](Int64 registers) {
    const Int64 elements = std::min(registers / per_element, 4 * affordable_copies(program));
    return depth > 0 ? depth : std::max<Int64>(elements / lanes, 1);
  };
  const auto team_for = [&](Int64 registers) {
    return power_of_two(ceil_div(steps, depth_within(registers)), most_blocks);
  };

  // Across the rows a team joins through shared memory, with a place for each thread.
  const Int64 largest_block =
      along_rows
          ? most_threads
          : std::min(most_threads,
                     power_of_two(static_shared_bytes / totals_bytes(program), most_blocks) / 2);
  Int64 members = team_for(most_held_registers);
  const Int64 width =
      power_of_two(columns, std::clamp<Int64>(usual_threads / members, 8, warp_threads));
  if (along_rows) {
    // A team reads whole cache lines, and there are threads enough to fill the chip.
    const Int64 fills_chip = device.multiprocessors * usual_threads / program.outer;
    const Int64 wanted = std::max({team_for(usual_held_registers), Int64{8}, fills_chip});
    members = std::max(members, power_of_two(std::min(wanted, steps / 2 + 1), usual_threads));
  }
  const bool has_clusters = device.kind == KP_DEVICE_CUDA && device.compute_capability >= 90;
  const Int64 cluster = along_rows && has_clusters && members > 512
                            ? std::min(members / usual_threads, most_cluster_blocks)
                            : 1;
  const Int64 team = std::min(members / cluster, largest_block / width);
  const Int64 turns = ceil_div(steps, team * cluster * depth_within(most_held_registers));
  const Int64 threads = std::max(team * width, least_threads);
  const Int64 tiles = ceil_div(program.outer, threads / (team * width)) * ceil_div(columns, width);
  if (tiles * cluster > most_blocks) throw kp::Refusal("too many rows for one kernel");
  return {.kernel = Kernel::rows,
          .constants = {{"outer", program.outer},
                        {"length", program.length},
                        {"inner", program.inner},
                        {"threads", threads},
                        {"resident", std::max<Int64>(most_threads / threads, 1)},
                        {"lanes", lanes},
                        {"depth", ceil_div(steps, team * cluster * turns)},
                        {"stack", 1},
                        {"team", team},
                        {"cluster", cluster},
                        {"tile_width", width},
                        {"tiles", tiles}},
          .blocks = tiles * cluster,
          .threads = threads,
          .cluster_blocks = cluster,
          .sweeps = turns > 1 ? std::ranges::max(program.phases()) + 1 : 1};
}

}  // namespace expr::gpu
