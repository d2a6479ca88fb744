// One thread an element, each reading its three values from global memory.
#include <kernelpipe/cuda.hpp>

namespace {

constexpr int block_threads = 256;

__global__ void add_neighbours(const float* x, float* y, kp::Int64 n, float weight) {
  const kp::Int64 i = kp::Int64{blockIdx.x} * block_threads + threadIdx.x;
  if (i >= n) return;
  const float left = i > 0 ? x[i - 1] : 0;
  const float right = i + 1 < n ? x[i + 1] : 0;
  y[i] = x[i] + weight * (left + right);
}

void launch(const kp::Call& call) {
  const kp::Int64 n = call.input(0).size();
  kp::launch(call, add_neighbours, {kp::blocks_for(n, block_threads), block_threads},
             call.in<float>(0), call.out<float>(), n, static_cast<float>(call.number("weight")));
}

const kp::Implementation naive({
    .operation = "my_plugin",
    .name = "naive",
    .device = kp::gpu,
    .priority = 10,
    .flags = kp::loop_safe | kp::repeatable,
    .launch = launch,
});

}  // namespace
