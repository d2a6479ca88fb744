// Each block copies its elements, and one more on each side, into shared memory.
#include <kernelpipe/cuda.hpp>

namespace {

constexpr int block_threads = 256;

__global__ void add_from_tile(const float* x, float* y, kp::Int64 n, float weight) {
  __shared__ float tile[block_threads + 2];
  const kp::Int64 first = kp::Int64{blockIdx.x} * block_threads;
  for (unsigned slot = threadIdx.x; slot < block_threads + 2; slot += block_threads) {
    const kp::Int64 source = first + slot - 1;
    tile[slot] = source >= 0 && source < n ? x[source] : 0;
  }
  __syncthreads();  // threads past the end come here too

  const kp::Int64 i = first + threadIdx.x;
  const unsigned own = threadIdx.x + 1;
  if (i < n) y[i] = tile[own] + weight * (tile[own - 1] + tile[own + 1]);
}

void launch(const kp::Call& call) {
  const kp::Int64 n = call.input(0).size();
  const auto weight = static_cast<float>(call.number("weight"));
  const kp::Grid grid{.blocks = kp::blocks_for(n, block_threads), .threads = block_threads};
  kp::launch(call, add_from_tile, grid, call.in<float>(0), call.out<float>(), n, weight);
}

const kp::Implementation shared({
    .operation = "my_plugin",
    .name = "shared",
    .device = kp::gpu,
    .priority = 20,
    .flags = kp::loop_safe | kp::repeatable,
    .launch = launch,
});

}  // namespace
