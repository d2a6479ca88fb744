// A reduction over some axes, of a domain seen as [outer, length, inner].
//
// Where the results are too few to fill the chip, `length` is cut in pieces, a block each, and the
// last block to finish joins them. Where `length` is so short that a tile would leave a block with
// next to nothing to load, it takes a stack of tiles at once.
#include "kernels/partials.cuh"
#include "kernels/seat.cuh"
// Defines Body.
#include "generated.cuh"

using namespace expr;
using Index = Body::Index;
using Totals = Body::Totals;
using Place = Seat<Body>;

constexpr int lanes = Body::lanes;
constexpr int results = Place::results;
constexpr Index steps = Place::steps;
constexpr int depth = Body::depth;
constexpr int stack = Body::stack;
constexpr int team = Body::team;
constexpr int width = Body::tile_width;
constexpr bool is_ragged = steps % (team * depth) != 0;
static_assert(stack == 1 || Body::pieces == 1);

__device__ unsigned arrivals[Body::pieces > 1 ? Body::tiles : 1];

void accumulate(const Body& body, const Place (&seats)[stack], Index begin, Index end,
                Totals* totals) {
  for (Index step = begin; step < end; step += team * depth) {
    const auto is_in_row = [&](int i) { return !is_ragged || step + i % depth * team < end; };
    const auto position = [&](int i) {
      return seats[i / depth].at(is_in_row(i) ? step + i % depth * team : end - 1);
    };
    Body::Loaded<lanes> loaded[stack * depth];
#pragma unroll
    for (int i = 0; i < stack * depth; ++i) loaded[i] = Body::load(body.tensors, position(i));
#pragma unroll
    for (int i = 0; i < stack * depth; ++i) {
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        const Body::Element element = body.compute(position(i), loaded[i], lane);
        if (is_in_row(i)) totals[i / depth * results + lane % results].take(element);
      }
    }
  }
}

void join_teams(Totals* totals) {
#pragma unroll
  for (int i = 0; i < results; ++i) join_team<width, team>(totals[i]);
}

/// True in the last of a tile's blocks to finish, whose totals are then those of all the pieces.
bool join_pieces(Totals* partials, const Place& seat, Index tile, Index piece, Totals* totals) {
  const auto partial = [&](Index of_piece, int i) -> Totals& {
    return partials[of_piece * Body::outer * Body::inner + seat.first_result() + i];
  };
#pragma unroll
  for (int i = 0; i < results; ++i) {
    if (seat.valid && Place::member() == 0) partial(piece, i) = totals[i];
    totals[i] = {};
  }
  if (!is_last_to_arrive(&arrivals[tile], Body::pieces)) return false;
  if (seat.valid) {
#pragma unroll
    for (int i = 0; i < results; ++i) {
      totals[i] = join_partials<Totals, team>(
          Place::member(), Body::pieces, [&](Index other) -> Totals& { return partial(other, i); });
    }
  }
  join_teams(totals);
  return true;
}

extern "C" __global__ void __launch_bounds__(block_threads, resident_blocks)
    reduce(const Body::Tensors tensors, Totals* partials) {
  wait_for_previous_kernel();
  const Body body{tensors};
  constexpr Index stacks = kp::ceil_div(Body::tiles, stack);
  for (Index task = blockIdx.x; task < stacks * Body::pieces; task += gridDim.x) {
    const Index tile = task % stacks * stack;
    const Index piece = Body::pieces > 1 ? task / stacks : 0;
    Place seats[stack];
#pragma unroll
    for (int s = 0; s < stack; ++s) seats[s] = Place(tile + s);

    Totals
        totals[stack * results];  // flat, since NVRTC 13.0 miscompiles the zeroing of a nested one
    accumulate(body, seats, piece * Body::piece_steps + Place::member(),
               min((piece + 1) * Body::piece_steps, steps), totals);
#pragma unroll
    for (int s = 0; s < stack; ++s) {
      Totals* const own = totals + s * results;
      join_teams(own);
      if constexpr (Body::pieces > 1) {
        if (!join_pieces(partials, seats[s], tile, piece, own)) continue;
      }
      if (!seats[s].valid || Place::member() != 0) continue;
      Body::Finished finished[results];
#pragma unroll
      for (int i = 0; i < results; ++i) finished[i] = body.finish(own[i]);
      body.store(seats[s].first_result(), finished);
    }
  }
}
