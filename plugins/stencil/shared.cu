// The classic shared-memory stencil: a block copies its tile and a halo into shared memory, waits
// at one barrier, and then each thread sums its window from there. The boundary is applied once, as
// the halo is loaded, so the sum itself tests nothing.
#include "general/shared.cuh"
#include "plane.cuh"

namespace stencil {
namespace {

constexpr int side = 32;          // of a tile
constexpr int rows_a_thread = 4;  // their windows overlap, so most reads serve several sums
constexpr int block_threads = side * side / rows_a_thread;

template <class T, class Weights, int r = Weights::radius>
__global__ void update(const Plane<T> plane, const Weights weights, const T* __restrict__ from,
                       const T* source, T* to) {
  constexpr int wide = side + 2 * r;
  __shared__ T tile[wide][wide];
  const int top = blockIdx.y * side;
  const int left = blockIdx.x * side;
  const unsigned thread = threadIdx.y * side + threadIdx.x;
  if (plane.is_near_edge(top, left, r, r) || plane.is_near_edge(top + side, left + side, r, r)) {
#pragma unroll 1
    for (int at = thread; at < wide * wide; at += block_threads)
      tile[at / wide][at % wide] = plane.read(from, top - r + at / wide, left - r + at % wide);
  } else {
    const T* corner = from + (top - r) * plane.width + left - r;
#pragma unroll  // so that all of a thread's loads are under way at once
    for (int first = 0; first < wide * wide; first += block_threads) {
      const int y = (first + thread) / wide, x = (first + thread) % wide;
      if (first + block_threads <= wide * wide || y < wide)
        tile[y][x] = corner[y * plane.width + x];
    }
  }
  __syncthreads();  // threads past the grid's edge load and wait like any other

  const int y = threadIdx.y * rows_a_thread;
  const int x = threadIdx.x;
  T sums[rows_a_thread]{};
#pragma unroll
  for (int k = 0; k < rows_a_thread; ++k) {
#pragma unroll
    for (int j = -r; j <= r; ++j) {
#pragma unroll
      for (int i = -r; i <= r; ++i)
        if (weights.has(j, i)) sums[k] += weights.at(j, i) * tile[y + k + r + j][x + r + i];
    }
  }
#pragma unroll
  for (int k = 0; k < rows_a_thread; ++k) {
    if (top + y + k < plane.height && left + x < plane.width)
      plane.write(sums[k], top + y + k, left + x, from, source, to);
  }
}

kp::Launcher prepare(const kp::Problem& problem) {
  const Window window = window_of(problem);
  if (!is_plane(window)) return general::prepare(problem);
  return launcher_on_plane(window, [](const kp::Call& call, const auto& plane, const auto& weights,
                                      const auto* from, const auto* source, auto* to) {
    const dim3 blocks(kp::blocks_for(plane.width, side), kp::blocks_for(plane.height, side));
    kp::launch(call, update<std::decay_t<decltype(*to)>, std::decay_t<decltype(weights)>>,
               {blocks, dim3(side, side / rows_a_thread)}, plane, weights, from, source, to);
  });
}

const kp::Implementation shared({
    .operation = "stencil",
    .name = "shared",
    .summary = "a tile and its halo in shared memory",
    .device = kp::gpu,
    .priority = 20,
    .flags = kp::loop_safe | kp::repeatable,
    .workspace = general::workspace,
    .prepare = prepare,
});

}  // namespace
}  // namespace stencil
