// The tiling of kernels/reduce.cu.
#include <cmath>

#include "packets.hpp"
#include "tiling.hpp"

namespace expr::gpu {
namespace {

using kp::ceil_div;

constexpr Int64 most_waves = 8;

/// How a block's threads share a tile of a reduction: `team` along its length, `width` across it.
struct Seating {
  Int64 team, width;
};

Seating seating_for(Int64 columns, Int64 steps, Int64 lanes, Int64 largest_team) {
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

}  // namespace

Int64 blocks_to_sum(Int64 turns, Int64 multiprocessors) {
  const Int64 wave = resident_blocks * multiprocessors;
  return wave * std::clamp<Int64>(turns / (wave * 8), 1, most_waves);
}

Tiling tile_reduce(const Program& program, Int64 multiprocessors, Int64 depth) {
  const Int64 lanes = lanes_of(program, false);
  const bool along_rows = program.inner == 1;
  const Int64 columns = along_rows ? 1 : program.inner / lanes;
  const Int64 steps = along_rows ? program.length / lanes : program.length;
  const Int64 in_flight = depth_of(program, lanes);
  if (depth == 0) depth = std::min(steps, in_flight);
  // Each thread should have a few turns, to pay for joining its team.
  Int64 largest_team = steps / (depth * 4);
  // Rows that all read the same inputs, as in a sum over pairs, share them in a block's cache.
  const auto is_own = [&](const Node& node) {
    return is_streamed(node) && !is_broadcast(program, node);
  };
  if (along_rows && std::ranges::none_of(program.nodes, is_own) &&
      program.whole_outer * warp_threads >= resident_blocks * multiprocessors * block_threads) {
    largest_team = std::min(largest_team, warp_threads);
  }
  const auto [team, width] = seating_for(columns, steps, lanes, largest_team);
  const Int64 tile_rows = block_threads / (team * width);
  const Int64 tiles = ceil_div(program.outer, tile_rows) * ceil_div(columns, width);
  const Int64 whole_tiles = ceil_div(program.whole_outer, tile_rows) * ceil_div(columns, width);
  depth = std::min(depth, ceil_div(steps, team));

  const Int64 results = along_rows ? 1 : lanes;  // of each thread
  const Int64 piece_steps =
      steps_in_a_piece(whole_tiles, steps, team * depth, results, multiprocessors);
  const Int64 pieces = ceil_div(steps, piece_steps);
  const Int64 stack =
      std::max<Int64>(std::min({in_flight / depth, 8 / results,
                                tiles / (most_waves * resident_blocks * multiprocessors)}),
                      1);
  return {.kernel = Kernel::reduce,
          .constants = {{"outer", program.outer},
                        {"length", program.length},
                        {"inner", program.inner},
                        {"threads", block_threads},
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

}  // namespace expr::gpu
