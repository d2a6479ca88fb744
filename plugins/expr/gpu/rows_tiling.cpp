// The tiling of kernels/rows.cu: how many threads it takes to hold a row in registers.

#include "packets.hpp"
#include "tiling.hpp"

namespace expr::gpu {
namespace {

using kp::ceil_div;

// Of a thread's 64 registers, those that may hold its share of the row.
constexpr Int64 most_held_registers = 32;
// What a thread should load, where the row leaves a choice.
constexpr Int64 usual_bytes = 64;
constexpr Int64 least_threads = 128;
constexpr Int64 most_threads = 1024;
// Several blocks on a multiprocessor let one load while another computes.
constexpr Int64 usual_threads = 256;
constexpr Int64 most_cluster_blocks = 8;
constexpr Int64 static_shared_bytes = 48 << 10;

Int64 loaded_bytes_per_element(const Program& program) {
  Int64 bytes = 0;
  for (const Node& node : program.nodes) {
    if (is_streamed(node) && !is_broadcast(program, node)) bytes += size_of(node.dtype);
  }
  return bytes > 0 ? bytes : 4;
}

Int64 held_registers_per_element(const Program& program) {
  const bool has_doubles = std::ranges::any_of(program.nodes, [](const Node& node) {
    return node.rate == Rate::element && node.kind == Kind::apply && node.dtype == DType::float64;
  });
  return std::max<Int64>(ceil_div(loaded_bytes_per_element(program), 4), has_doubles ? 2 : 1);
}

// From the least team that can hold a row along memory, to the best.
Int64 team_along_row(Int64 least, Int64 usual, Int64 steps, Int64 fills_chip) {
  // A team within one warp needs no barrier, and one of eight reads whole cache lines.
  if (least <= warp_threads) usual = std::min(usual, warp_threads);
  const Int64 wanted =
      std::max({usual, std::min<Int64>(steps / 4, 8), std::min(fills_chip, steps)});
  const Int64 team = std::max(least, power_of_two(wanted, usual_threads));
  const bool idles =
      kp::round_up(steps, team) * 8 > kp::round_up(steps, std::max<Int64>(team / 2, 1)) * 9;
  return idles && team > least && team > fills_chip ? team / 2 : team;
}

// A cluster shares a row that one block cannot hold, or long rows that are too few to fill the
// chip.
Int64 cluster_blocks(const Program& program, const kp_device& device, Int64 members) {
  if (program.inner > 1 || device.kind != KP_DEVICE_CUDA || device.compute_capability < 90)
    return 1;
  if (members > most_threads) return std::min(members / usual_threads, most_cluster_blocks);
  constexpr Int64 least_share = 8 * usual_threads;
  const Int64 spare =
      std::min(device.multiprocessors / program.whole_outer, program.length / least_share);
  return spare < 4 ? 1 : power_of_two(spare + 1, 2 * most_cluster_blocks) / 2;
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
  const auto depth_for = [&](Int64 elements) {
    elements = std::min(elements, 4 * affordable_copies(program));
    return depth > 0 ? depth : std::max<Int64>(elements / lanes, 1);
  };
  const Int64 deepest = depth_for(most_held_registers / per_element);
  const Int64 element_bytes = loaded_bytes_per_element(program);

  Int64 members = power_of_two(ceil_div(steps, deepest), most_blocks);
  if (along_rows && depth == 0) {
    members = team_along_row(members, ceil_div(steps, depth_for(usual_bytes / element_bytes)),
                             steps, device.multiprocessors * usual_threads / program.whole_outer);
  }
  // Blocks start at a limited rate, so each should have enough to load.
  const bool is_light = ceil_div(steps, members) * lanes * element_bytes < usual_bytes / 2;
  const Int64 smallest_block = is_light ? usual_threads : least_threads;
  // Across the rows a team joins through shared memory, with a place for each thread.
  const Int64 largest_block =
      along_rows ? most_threads
                 : power_of_two(static_shared_bytes / totals_bytes(program), 2 * most_threads) / 2;
  const Int64 width =
      power_of_two(columns, std::max(std::clamp<Int64>(usual_threads / members, 8, warp_threads),
                                     smallest_block / members));
  const Int64 cluster = cluster_blocks(program, device, members);
  if (cluster > 1) members = std::max(members, cluster * usual_threads);
  const Int64 team = std::min(members / cluster, largest_block / width);
  const Int64 turns = ceil_div(steps, team * cluster * deepest);
  const Int64 threads = std::max(team * width, smallest_block);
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
