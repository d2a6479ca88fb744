// One pass over a domain: every element is computed, stored, and taken into the totals.
//
// The domain's packets are laid out as a matrix `pitch` wide, and a block takes a tile of it. For
// a program that reads neighbouring rows, the pitch is a row, so most neighbours of a tile lie in
// the tile and come from the first-level cache. For one that reads a transposed input, the pitch
// steps along that input's rows, so a tile is whole sectors of both. Otherwise a tile is one
// stretch of memory.
#pragma once

#include "kernels/totals.cuh"

namespace expr {

/// Computes `depth` packets that lie `pitch` apart. It loads them all first, so that they are in
/// flight together.
template <class Body, int lanes, int depth>
void compute_packets(const Body& ready, typename Body::Index first, typename Body::Totals& totals) {
  using At = Position<typename Body::Extents, typename Body::Index, lanes, Body::run_axis,
                      (depth > 1 ? Body::run : 1)>;
  constexpr typename Body::Index hop = Body::pitch * lanes;
  const auto position = [&](int k) { return At{first * lanes + k * hop, k * hop}; };
  typename Body::template Loaded<lanes> loaded[depth];
#pragma unroll
  for (int k = 0; k < depth; ++k) loaded[k] = Body::load(ready.tensors, position(k));
  // A thread with one packet to do would wait for memory twice if it read its scalars first.
  constexpr bool has_one_packet = Body::depth == 1 && Body::tiles == Body::blocks;
  const Body body = has_one_packet ? Body{ready.tensors} : ready;
  typename Body::Element elements[depth][lanes];
#pragma unroll
  for (int k = 0; k < depth; ++k) {
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      elements[k][lane] = body.compute(position(k), loaded[k], lane);
      totals.take(elements[k][lane]);
    }
    if constexpr (!Body::gathers) body.store(position(k).start, elements[k]);
  }
  // A gather cannot move ahead of a store, so these wait.
#pragma unroll
  for (int k = 0; k < depth && Body::gathers; ++k) body.store(position(k).start, elements[k]);
}

/// The share of block `block`: tiles `block`, `block + gridDim.x` and so on.
template <class Body>
typename Body::Totals sweep(const typename Body::Tensors& tensors, unsigned block) {
  using Index = typename Body::Index;
  constexpr int lanes = Body::lanes;
  constexpr int depth = Body::depth;
  constexpr int width = Body::tile_width;
  constexpr int thread_rows = block_threads / width;
  constexpr Index size = Body::Extents::after(-1);
  constexpr Index packets = size / lanes;
  constexpr Index across = kp::ceil_div(Body::pitch, width);

  const Body body{tensors};  // computes whatever is the same for every element
  typename Body::Totals totals;
  for (Index tile = block; tile < Body::tiles; tile += gridDim.x) {
    const Index column = tile % across * width + threadIdx.x % width;
    const Index row = (tile / across * thread_rows + threadIdx.x / width) * depth;
    const Index first = row * Body::pitch + column;
    if (column >= Body::pitch) continue;
    if (first + (depth - 1) * Body::pitch < packets) {
      compute_packets<Body, lanes, depth>(body, first, totals);
    } else if constexpr (depth > 1) {
#pragma unroll 1
      for (Index packet = first; packet < packets; packet += Body::pitch) {
        compute_packets<Body, lanes, 1>(body, packet, totals);
      }
    }
  }
  if constexpr (size % lanes != 0) {
    if (block == 0 && threadIdx.x < size % lanes) {
      compute_packets<Body, 1, 1>(body, packets * lanes + threadIdx.x, totals);
    }
  }
  return totals;
}

/// Computes and stores the scalar outputs.
template <class Body>
void finish(const typename Body::Tensors& tensors, const typename Body::Totals& totals) {
  const Body body{tensors};
  const typename Body::Finished results[]{body.finish(totals)};
  body.store(0, results);
}

}  // namespace expr
