#include "tiling.hpp"

#include <algorithm>
#include <cmath>
#include <kernelpipe/machine.hpp>
#include <numeric>
#include <set>

#include "packets.hpp"

namespace expr::gpu {
namespace {

using kp::ceil_div;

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

// The axis that a large transposed input runs along, if the domain has room for a tile across it.
std::optional<std::size_t> run_axis(const Program& program) {
  const Shape strides = dense_strides(program.domain);
  for (std::size_t axis = 0; axis + 1 < strides.size(); ++axis) {
    const auto crosses = [&](const Node& node) { return is_transposed(node, axis); };
    if (program.domain[axis] >= 16 && strides[axis] >= warp_threads &&
        std::ranges::any_of(program.nodes, crosses))
      return axis;
  }
  return std::nullopt;
}

// How many of a thread's `depth` neighbours along the axis each transposed load can take at once.
Int64 aligned_run(const Program& program, std::size_t axis, Int64 depth) {
  Int64 run = std::gcd(std::gcd(depth, packet_bytes), program.domain[axis]);
  for (const Node& node : program.nodes) {
    if (!is_transposed(node, axis)) continue;
    run = std::gcd(run, node.access.start);
    for (std::size_t other = 0; other < program.domain.size(); ++other) {
      if (other != axis) run = std::gcd(run, node.access.strides[other]);
    }
  }
  return run;
}

Tiling tile_sweep(const Program& program, Int64 lanes, Int64 depth) {
  const auto across = run_axis(program);
  const auto axis = across ? across : row_axis(program);
  const Int64 pitch = axis ? dense_strides(program.domain)[*axis] / lanes : block_threads;
  const Int64 run = across ? aligned_run(program, *across, depth) : 1;
  const Int64 width = across         ? (lanes > 1 ? 8 : 16)
                      : !axis        ? block_threads
                      : pitch >= 512 ? 2 * warp_threads
                                     : warp_threads;
  const Int64 rows = ceil_div(program.size() / lanes, pitch);
  const Int64 tiles = ceil_div(pitch, width) * ceil_div(rows, block_threads / width * depth);
  return {.constants = {{"lanes", lanes},
                        {"depth", depth},
                        {"pitch", pitch},
                        {"tile_width", width},
                        {"tiles", tiles},
                        {"run_axis", across.value_or(0)},
                        {"run", run}},
          .blocks = tiles,
          .run_axis = across};
}

Tiling tile_map(const Program& program, Int64 multiprocessors, Int64 depth) {
  const auto across = run_axis(program);
  const Int64 lanes = lanes_of(program, program.domain.size() == 1, across);
  if (depth == 0 && across) depth = std::clamp<Int64>(affordable_copies(program) / lanes, 1, 4);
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

std::optional<Tiling> tile_transpose(const Program& program) {
  const Node& load = program.nodes.front();
  if (program.nodes.size() > 1 || program.inputs.size() > 1 || program.outputs.size() > 1)
    return {};
  if (!is_streamed(load) || load.access.is_shifted()) return {};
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

  Int64 read_lanes = std::gcd(lanes, read_extent);
  for (Int64 other = 0; other < std::ssize(strides); ++other) {
    if (other != axis) read_lanes = std::gcd(read_lanes, strides[other]);
  }
  const Int64 tiles = program.size() / (read_extent * write_extent) *
                      ceil_div(read_extent, read_span) * ceil_div(write_extent, write_span);
  return Tiling{.kernel = Kernel::transpose,
                .constants = {{"read_axis", axis},
                              {"read_span", read_span},
                              {"write_span", write_span},
                              {"read_lanes", read_lanes},
                              {"write_lanes", std::gcd(lanes, write_extent)},
                              {"tiles", tiles}},
                .blocks = std::min(tiles, most_blocks)};
}

// What strided loads fetch in their sectors and do not use. Those of one input share the sectors.
double wasted_bytes(const Program& program, const Tiling& tiling) {
  if (tiling.kernel == Kernel::transpose) return 0;
  std::vector<Int64> wasted(program.inputs.size());
  for (const Node& node : program.nodes) {
    if (!is_streamed(node) || program.domain.back() < 8) continue;
    const auto size = static_cast<Int64>(size_of(node.dtype));
    const bool is_tiled = tiling.run_axis && is_transposed(node, *tiling.run_axis);
    const Int64 fetched =
        is_tiled ? size + size / 4
                 : std::clamp(std::abs(node.access.strides.back()) * size, size, sector_bytes);
    wasted[node.input] = std::max(wasted[node.input], fetched - size);
  }
  return static_cast<double>(std::reduce(wasted.begin(), wasted.end())) *
         static_cast<double>(program.size());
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

Int64 totals_bytes(const Program& program) {
  Int64 bytes = 0;
  for (const Id id : program.totals()) bytes += program.nodes[id].finds_place() ? 16 : 8;
  return bytes;
}

Tiling choose_tiling(const Program& program, const kp_device& device, Int64 depth) {
  const bool has_rows = program.whole_outer * program.inner > 1;
  if (program.spreads() || (has_rows && std::ranges::any_of(program.outputs, &Output::per_element)))
    return tile_rows(program, device, depth);
  if (has_rows) return tile_reduce(program, device.multiprocessors, depth);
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
  const Tiling tiling = choose_tiling(program, device);
  const double again = program.bytes() * static_cast<double>(tiling.sweeps - 1) / 2;
  const double bytes = std::max(program.bytes(), cache_bytes(program) / cache_over_memory) +
                       (wasted_bytes(program, tiling) + again) / cache_over_memory;
  const auto shifts =
      static_cast<double>(std::ranges::count_if(program.nodes, [](const Node& node) {
        return node.access.is_shifted() ||
               (node.kind == Kind::gather && node.rate == Rate::element);
      }));
  const double additions = (program.work() + 2 * shifts) * static_cast<double>(program.size());
  // The other kernels cut their work finely enough to fill the chip. Where few multiprocessors
  // work, each can draw more than its share of the bandwidth.
  constexpr double most_shares = 2.5;
  const double busy =
      tiling.kernel == Kernel::rows
          ? std::min(static_cast<double>(tiling.blocks) / device.multiprocessors, 1.0)
          : 1;
  return std::hypot(bytes / (bytes_a_second * std::min(most_shares * busy, 1.0)),
                    additions / (additions_a_second * busy));
}

}  // namespace expr::gpu
