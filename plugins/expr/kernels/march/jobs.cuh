// How the work is shared out: a job is one tile, through one chunk of the planes. Tiles at an edge
// are slower, so their chunks are shorter and more numerous.
#pragma once

#include "kernels/march/place.cuh"

namespace expr::march {

struct Jobs {
  int interior_planes, edge_planes;  ///< in a chunk
  int extra;  ///< the first jobs, for edge tiles alone; the rest go to every tile in turn
  int count;
};

/// The lanes of the warp try 32 tiles at a time.
__forceinline__ int find_edge_tile(int rank) {
  for (int first = 0; first < tile_count; first += 32) {
    unsigned edges = __ballot_sync(~0U, !Place{first + int(threadIdx.x % 32)}.is_interior());
    if (rank >= __popc(edges)) {
      rank -= __popc(edges);
      continue;
    }
    for (; rank > 0; --rank) edges &= edges - 1;
    return first + __ffs(edges) - 1;
  }
  return 0;
}

/// Past the last job, the place has no planes.
__forceinline__ Place place_of(const Jobs& jobs) {
  int job = blockIdx.x * tiles_a_block;
  // A value from a shuffle is known to be the same in every lane, and takes no register.
  if (tiles_a_block > 1) job += __shfl_sync(~0U, threadIdx.x / tile_threads, 0);
  if (job >= jobs.count) return {0};
  int tile = (job - jobs.extra) % tile_count;
  int chunk = (job - jobs.extra) / tile_count;
  if constexpr (edge_tile_count > 0 && edge_tile_count < tile_count && grid_planes > 1) {
    if (job < jobs.extra) {
      tile = __shfl_sync(~0U, find_edge_tile(job % edge_tile_count), 0);
      chunk = (jobs.count - jobs.extra) / tile_count + job / edge_tile_count;
    }
  }
  const int planes = Place{tile}.is_interior() ? jobs.interior_planes : jobs.edge_planes;
  return {tile, chunk * planes, min(chunk * planes + planes, grid_planes)};
}

}  // namespace expr::march
