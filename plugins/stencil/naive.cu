// The stencil through global memory alone: one thread a cell, one launch an iteration. Neighbouring
// threads read the same cells again and again, and only the caches keep that from costing dearly.
#include "general/naive.cuh"
#include "plane.cuh"

namespace stencil {
namespace {

template <class T, class Weights, int r = Weights::radius>
__global__ void update(const Plane<T> plane, const __grid_constant__ Weights weights,
                       const T* __restrict__ from, const T* source, T* to) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= plane.width || y >= plane.height) return;

  T sum = 0;
  if (plane.is_near_edge(y, x, r, r)) {
    sum = plane.sum_near_edge(weights, from, y, x);
  } else {
#pragma unroll
    for (int j = -r; j <= r; ++j) {
      const T* row = from + (y + j) * plane.width + x;
#pragma unroll
      for (int i = -r; i <= r; ++i)
        if (weights.has(j, i)) sum += weights.at(j, i) * row[i];
    }
  }
  plane.write(sum, y, x, from, source, to);
}

kp::Launcher prepare(const kp::Problem& problem) {
  const Window window = window_of(problem);
  if (!is_plane(window)) return general::prepare(problem);
  return launcher_on_plane(window, [](const kp::Call& call, const auto& plane, const auto& weights,
                                      const auto* from, const auto* source, auto* to) {
    const dim3 threads(32, 8);
    const dim3 blocks(kp::blocks_for(plane.width, threads.x),
                      kp::blocks_for(plane.height, threads.y));
    kp::launch(call, update<std::decay_t<decltype(*to)>, std::decay_t<decltype(weights)>>,
               {blocks, threads}, plane, weights, from, source, to);
  });
}

const kp::Implementation naive({
    .operation = "stencil",
    .name = "naive",
    .summary = "one thread a cell, reading its window from global memory",
    .device = kp::gpu,
    .priority = 10,
    .flags = kp::loop_safe | kp::repeatable,
    .workspace = general::workspace,
    .prepare = prepare,
});

}  // namespace
}  // namespace stencil
