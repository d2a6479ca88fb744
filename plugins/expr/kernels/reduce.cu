// A reduction over some axes, of a domain seen as [outer, length, inner].
//
// A block's threads are arranged the same way, with the fastest along memory, and those that
// differ only along `length` form a team. Packets lie along `inner`, or along `length` if inner is
// 1. Where the results are too few to fill the chip, `length` is cut in pieces, a block each, and
// the last block to finish joins them.
#include "kernels/totals.cuh"
// Defines Body.
#include "generated.cuh"

using namespace expr;
using Index = Body::Index;
using Totals = Body::Totals;
using At = Position<Body::Extents, Index, Body::lanes>;

constexpr int lanes = Body::lanes;
constexpr int results = Body::inner > 1 ? lanes : 1;  // of each thread
constexpr Index columns = Body::inner / results;
constexpr Index steps = Body::length * results / lanes;
constexpr int team = Body::team;
constexpr int width = Body::tile_width;
constexpr int height = block_threads / (team * width);
constexpr Index across = kp::ceil_div(columns, width);

__device__ unsigned arrivals[Body::pieces > 1 ? Body::tiles : 1];

void accumulate(const Body& body, Index first_packet, Index begin, Index end,
                Totals (&totals)[results]) {
  for (Index step = begin; step < end; step += team * Body::depth) {
    const auto position = [&](int k) {
      return At{(first_packet + min(step + k * team, end - 1) * columns) * lanes};
    };
    Body::Loaded<lanes> loaded[Body::depth];
#pragma unroll
    for (int k = 0; k < Body::depth; ++k) loaded[k] = Body::load(body.tensors, position(k));
#pragma unroll
    for (int k = 0; k < Body::depth; ++k) {
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        const Body::Element element = body.compute(position(k), loaded[k], lane);
        if (step + k * team < end) totals[lane % results].take(element);
      }
    }
  }
}

void join_teams(Totals (&totals)[results]) {
#pragma unroll
  for (Totals& own : totals) join_team<width, team>(own);
}

extern "C" __global__ void __launch_bounds__(block_threads, resident_blocks)
    reduce(const Body::Tensors tensors, Totals* partials) {
  wait_for_previous_kernel();
  const Body body{tensors};
  const int member = threadIdx.x / width % team;
  for (Index task = blockIdx.x; task < Body::tiles * Body::pieces; task += gridDim.x) {
    const Index tile = task % Body::tiles;
    const Index piece = task / Body::tiles;
    const Index outer = tile / across * height + threadIdx.x / (team * width);
    const Index column = tile % across * width + threadIdx.x % width;
    const bool valid = outer < Body::outer && column < columns;
    const Index first_result = (outer * columns + column) * results;

    Totals totals[results];
    if (valid) {
      accumulate(body, outer * steps * columns + column, piece * Body::piece_steps + member,
                 min((piece + 1) * Body::piece_steps, steps), totals);
    }
    join_teams(totals);

    if constexpr (Body::pieces > 1) {
      const auto partial = [&](Index of_piece, int i) -> Totals& {
        return partials[of_piece * Body::outer * Body::inner + first_result + i];
      };
#pragma unroll
      for (int i = 0; i < results; ++i) {
        if (valid && member == 0) partial(piece, i) = totals[i];
        totals[i] = {};
      }
      if (!is_last_to_arrive(&arrivals[tile], Body::pieces)) continue;
#pragma unroll 4
      for (Index other = member; valid && other < Body::pieces; other += team) {
#pragma unroll
        for (int i = 0; i < results; ++i) merge_partial(totals[i], partial(other, i));
      }
      join_teams(totals);
    }

    if (valid && member == 0) {
      Body::Finished finished[results];
#pragma unroll
      for (int i = 0; i < results; ++i) finished[i] = body.finish(totals[i]);
      body.store(first_result, finished);
    }
  }
}
