#include "tiling.hpp"

#include <algorithm>
#include <bit>
#include <kernelpipe/machine.hpp>
#include <numeric>
#include <set>

namespace expr::gpu {
namespace {

using kp::ceil_div;

constexpr Int64 warp_threads = 32;
constexpr Int64 packet_bytes = 16;
constexpr Int64 most_lanes = 8;
constexpr Int64 most_waves = 8;
constexpr Int64 most_blocks = 1 << 30;

Int64 power_of_two(Int64 at_least, Int64 at_most) {
  return static_cast<Int64>(std::bit_ceil<std::uint64_t>(std::clamp<Int64>(at_least, 1, at_most)));
}

bool is_streamed(const Node& node) { return node.kind == Kind::load && node.rate == Rate::element; }

// How many copies of the expression a thread can hold before compiling it takes long.
Int64 affordable_copies(const Program& program) {
  const auto weight = static_cast<Int64>(program.work()) + std::ssize(program.nodes);
  return static_cast<Int64>(std::bit_floor<std::uint64_t>(std::max<Int64>(1024 / weight, 1)));
}

// As wide as the widest element allows, while every packet stays aligned.
Int64 lanes_of(const Program& program, bool has_tail) {
  std::size_t widest = 2;
  Int64 lanes = std::min(affordable_copies(program), program.size() >= most_lanes ? most_lanes : 1);
  if (!has_tail) lanes = std::gcd(lanes, program.domain.back());
  for (const Node& node : program.nodes) {
    if (!is_streamed(node) || node.access.strides.back() == 0) continue;
    const Access& access = node.access;
    widest = std::max(widest, size_of(node.dtype));
    lanes = std::gcd(lanes, access.strides.back() == 1 ? access.start : 1);
    lanes = std::accumulate(access.strides.begin(), access.strides.end() - 1, lanes,
                            [](Int64 a, Int64 b) { return std::gcd(a, b); });
  }
  for (const Output& output : program.outputs) {
    if (!output.per_element && program.inner == 1) continue;
    widest = std::max(widest, size_of(program.nodes[output.value].dtype));
  }
  return std::min<Int64>(lanes, packet_bytes / widest);
}

// Enough bytes in flight to cover the latency of memory, without running out of registers.
Int64 depth_of(const Program& program, Int64 lanes) {
  constexpr Int64 wanted_bytes = 64;
  constexpr Int64 register_bytes = 256;
  std::set<std::size_t> seen;
  Int64 fresh = 0;
  Int64 held = 0;
  for (const Node& node : program.nodes) {
    if (!is_streamed(node)) continue;
    const Int64 bytes = lanes * static_cast<Int64>(size_of(node.dtype));
    // A lone value costs more than its size, since it needs an address of its own.
    held += lanes == 1 ? std::min<Int64>(2 * bytes, 8) : bytes;
    if (program.inputs[node.input].size() >= program.size() && seen.insert(node.input).second)
      fresh += bytes;
  }
  const Int64 most = std::min(
      {Int64{16}, affordable_copies(program) / lanes, register_bytes / std::max<Int64>(held, 1)});
  return std::clamp<Int64>(ceil_div(wanted_bytes, fresh > 0 ? fresh : packet_bytes), 1,
                           std::max<Int64>(most, 1));
}

// The fastest axis that has neighbours read along it, far enough apart to be worth a 2-D tile.
std::optional<std::size_t> row_axis(const Program& program) {
  const Shape strides = dense_strides(program.domain);
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    const auto shifts = [&](const Node& node) {
      return is_streamed(node) && node.access.offsets[axis] != 0;
    };
    if (strides[axis] >= 4 * warp_threads && std::ranges::any_of(program.nodes, shifts))
      return axis;
  }
  return std::nullopt;
}

Tiling tile_sweep(const Program& program, Int64 lanes, Int64 depth) {
  const auto axis = row_axis(program);
  const Int64 pitch = axis ? dense_strides(program.domain)[*axis] / lanes : block_threads;
  const Int64 width = !axis ? block_threads : pitch >= 512 ? 2 * warp_threads : warp_threads;
  const Int64 rows = ceil_div(program.size() / lanes, pitch);
  const Int64 tiles = ceil_div(pitch, width) * ceil_div(rows, block_threads / width * depth);
  return {.constants = {{"lanes", lanes},
                        {"depth", depth},
                        {"pitch", pitch},
                        {"tile_width", width},
                        {"tiles", tiles}},
          .blocks = tiles};
}

// How many blocks should share a sum of `turns` tiles. Several waves of them even out the
// multiprocessors, but each block must load enough to repay adding up its totals.
Int64 blocks_to_sum(Int64 turns, Int64 multiprocessors) {
  const Int64 wave = resident_blocks * multiprocessors;
  return wave * std::clamp<Int64>(turns / (wave * 8), 1, most_waves);
}

Tiling tile_map(const Program& program, Int64 multiprocessors, Int64 depth) {
  const Int64 lanes = lanes_of(program, program.domain.size() == 1);
  const Int64 leaves_none_idle = program.size() / (lanes * block_threads * multiprocessors * 2);
  if (depth == 0) depth = std::clamp<Int64>(leaves_none_idle, 1, depth_of(program, lanes));
  Tiling tiling = tile_sweep(program, lanes, depth);
  const Int64 tiles = tiling.blocks;
  tiling.blocks = program.totals().empty()
                      ? std::min(tiles, most_blocks)
                      : ceil_div(tiles, ceil_div(tiles, blocks_to_sum(tiles, multiprocessors)));
  tiling.constants.emplace_back("blocks", tiling.blocks);
  return tiling;
}

/// How a block's threads share a tile of a reduction: `team` along its length, `width` across it.
struct Seating {
  Int64 team, width;
};

Seating seating_for(Int64 columns, Int64 steps, Int64 lanes, Int64 depth) {
  // Each thread should have a few turns, to pay for joining its team.
  const Int64 largest_team = steps / (depth * 4);
  // Many short rows are taken whole, so that a block reads one stretch of memory.
  if (columns > 4 && columns <= block_threads / 3 && largest_team >= block_threads) {
    return {block_threads / columns, columns};
  }
  // Lone values need two warps' width for the cache lines at a tile's ragged ends not to matter.
  const Int64 coalesced =
      power_of_two(columns, lanes == 1 && columns >= 512 ? 2 * warp_threads : warp_threads);
  const Int64 sectors =
      std::min(steps / (lanes * coalesced == 1 ? 4 : 2), warp_threads / (lanes * coalesced));
  const Int64 team = power_of_two(std::max(largest_team, sectors), block_threads / coalesced);
  return {team, power_of_two(columns, block_threads / team)};
}

// Cuts a reduction's length so that its blocks come in whole waves. A team takes `turn` steps at
// once.
Int64 steps_in_a_piece(Int64 tiles, Int64 steps, Int64 turn, Int64 results, Int64 multiprocessors) {
  const Int64 wave = resident_blocks * multiprocessors;
  // A team joins the pieces alone, so that must not take longer than a piece does.
  const Int64 shortest =
      2 * std::max(turn, static_cast<Int64>(std::sqrt(static_cast<double>(steps))));
  Int64 blocks = tiles > wave ? most_waves * wave
                              : blocks_to_sum(tiles * steps / (turn * results), multiprocessors);
  blocks = std::min(blocks, tiles * ceil_div(steps, shortest));
  if (tiles <= wave && blocks > wave) blocks -= blocks % wave;
  return kp::round_up(ceil_div(steps, std::max<Int64>(blocks / tiles, 1)), turn);
}

Tiling tile_reduce(const Program& program, Int64 multiprocessors, Int64 depth) {
  const Int64 lanes = lanes_of(program, false);
  const bool along_rows = program.inner == 1;
  const Int64 columns = along_rows ? 1 : program.inner / lanes;
  const Int64 steps = along_rows ? program.length / lanes : program.length;
  const Int64 in_flight = depth_of(program, lanes);
  if (depth == 0) depth = std::min(steps, in_flight);
  const auto [team, width] = seating_for(columns, steps, lanes, depth);
  const Int64 tiles =
      ceil_div(program.outer, block_threads / (team * width)) * ceil_div(columns, width);
  depth = std::min(depth, ceil_div(steps, team));

  const Int64 results = along_rows ? 1 : lanes;  // of each thread
  const Int64 piece_steps = steps_in_a_piece(tiles, steps, team * depth, results, multiprocessors);
  const Int64 pieces = ceil_div(steps, piece_steps);
  const Int64 stack =
      std::max<Int64>(std::min({in_flight / depth, 8 / results,
                                tiles / (most_waves * resident_blocks * multiprocessors)}),
                      1);
  return {.kernel = Kernel::reduce,
          .constants = {{"outer", program.outer},
                        {"length", program.length},
                        {"inner", program.inner},
                        {"lanes", lanes},
                        {"depth", depth},
                        {"stack", stack},
                        {"team", team},
                        {"tile_width", width},
                        {"tiles", tiles},
                        {"pieces", pieces},
                        {"piece_steps", piece_steps}},
          .blocks = std::min(ceil_div(tiles, stack) * pieces, most_blocks),
          .partials = pieces > 1 ? pieces * program.outer * program.inner : 0};
}

std::optional<Tiling> tile_transpose(const Program& program) {
  const Node& load = program.nodes.front();
  if (program.nodes.size() > 1 || program.outputs.size() > 1 || !is_streamed(load)) return {};
  const Shape& strides = load.access.strides;
  const Int64 axis = std::ranges::find(strides, 1) - strides.begin();
  if (axis + 1 >= std::ssize(strides) || strides.back() == 0 || load.access.start != 0) return {};

  // About square, unless an axis is short. Unaligned stores waste less of a longer line.
  const Int64 lanes = packet_bytes / static_cast<Int64>(size_of(load.dtype));
  const Int64 cells = 1024 * lanes;
  const Int64 read_extent = program.domain[axis];
  const Int64 write_extent = program.domain.back();
  const Int64 read_span = power_of_two(
      read_extent, cells / power_of_two(write_extent, write_extent % lanes == 0 ? 64 : 128));
  const Int64 write_span = cells / read_span;
  if (std::min(read_span, read_extent) * std::min(write_span, write_extent) * 8 < cells) return {};

  const Int64 tiles = program.size() / (read_extent * write_extent) *
                      ceil_div(read_extent, read_span) * ceil_div(write_extent, write_span);
  return Tiling{.kernel = Kernel::transpose,
                .constants = {{"read_axis", axis},
                              {"read_span", read_span},
                              {"write_span", write_span},
                              {"read_lanes", std::gcd(lanes, read_extent)},
                              {"write_lanes", std::gcd(lanes, write_extent)},
                              {"tiles", tiles}},
                .blocks = std::min(tiles, most_blocks)};
}

// What crosses the second-level cache: the bytes of memory, and the neighbours outside a tile.
double cache_bytes(const Program& program) {
  const auto axis = row_axis(program);
  std::set<std::pair<std::size_t, Shape>> rows;
  double bytes = program.bytes();
  for (const Node& node : program.nodes) {
    if (!axis || !is_streamed(node)) continue;
    const Shape row(node.access.offsets.begin(), node.access.offsets.begin() + *axis + 1);
    if (row == Shape(row.size()) || !rows.emplace(node.input, row).second) continue;
    const bool same_plane = std::all_of(row.begin(), row.end() - 1, [](Int64 n) { return n == 0; });
    bytes += static_cast<double>(program.size() * size_of(node.dtype)) / (same_plane ? 8 : 1);
  }
  return bytes;
}

}  // namespace

Tiling choose_tiling(const Program& program, const kp_device& device, Int64 depth) {
  if (program.outer * program.inner > 1) return tile_reduce(program, device.multiprocessors, depth);
  if (auto tiling = tile_transpose(program)) return std::move(*tiling);
  return tile_map(program, device.multiprocessors, depth);
}

// A data-centre GPU's rates: only their ratios matter.
double busy_seconds(const Program& program, const kp_device& device) {
  constexpr std::size_t most_totals = 8;
  constexpr double cache_over_memory = 1.6;
  constexpr double share_of_bandwidth = 0.786;
  constexpr double share_of_lanes = 0.446;  // the rest goes to indices, loads and stores
  const kp::Machine machine = kp::machine_of(device);
  const double cycles_a_second = machine.cycles_per_second * device.multiprocessors;
  const double bytes_a_second =
      share_of_bandwidth * machine.memory_bytes_per_cycle * cycles_a_second;
  const double additions_a_second = share_of_lanes * machine.float32_lanes * cycles_a_second;
  if (program.totals().size() > most_totals) throw kp::Refusal("too many reductions at once");
  const double bytes = std::max(program.bytes(), cache_bytes(program) / cache_over_memory);
  const auto shifts = static_cast<double>(std::ranges::count_if(
      program.nodes, [](const Node& node) { return node.access.is_shifted(); }));
  const double additions = (program.work() + 2 * shifts) * static_cast<double>(program.size());
  return std::hypot(bytes / bytes_a_second, additions / additions_a_second);
}

}  // namespace expr::gpu
