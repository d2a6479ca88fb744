// The classic shared-memory dot: each block sums its products with a halving tree, and a second
// launch sums the blocks' results. No atomics, so the order of the sum never changes.
#include <kernelpipe/cuda.hpp>

#include "dot.hpp"

namespace dot {
namespace {

using kp::Int64;

constexpr int block_threads = 256;  // a power of two, so that it halves evenly
constexpr Int64 most_blocks = 4096;

// Every thread of the block calls this, and gets the sum of all their values.
template <class Sum>
__device__ Sum block_sum(Sum value) {
  __shared__ Sum sums[block_threads];
  sums[threadIdx.x] = value;
  __syncthreads();
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();  // outside the `if`: every thread must reach a barrier
  }
  return sums[0];
}

// Threads past the end bring a zero and still take part.
template <class T>
__global__ void sum_products(const T* a, const T* b, Int64 n, kp::Wide<T>* partials) {
  const Int64 grid_threads = Int64{gridDim.x} * block_threads;
  kp::Wide<T> sum = 0;
  for (Int64 i = Int64{blockIdx.x} * block_threads + threadIdx.x; i < n; i += grid_threads) {
    sum += product(a[i], b[i]);
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

template <class T>
__global__ void sum_partials(const kp::Wide<T>* partials, unsigned count, Result<T>* result) {
  kp::Wide<T> sum = 0;
  for (unsigned i = threadIdx.x; i < count; i += block_threads) sum += partials[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *result = static_cast<Result<T>>(sum);
}

unsigned block_count(const kp::Problem& problem) {
  return kp::blocks_for(std::min(length(problem), most_blocks * block_threads), block_threads);
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const unsigned blocks = block_count(call);
    auto* partials = call.workspace<kp::Wide<T>>();
    kp::launch(call, sum_products<T>, {blocks, block_threads}, call.in<T>(0), call.in<T>(1),
               length(call), partials);
    kp::launch(call, sum_partials<T>, {1, block_threads}, partials, blocks, call.out<Result<T>>());
  });
}

std::size_t workspace(const kp::Problem& problem) { return block_count(problem) * sizeof(double); }

const kp::Implementation shared({
    .operation = "dot",
    .name = "shared",
    .summary = "a halving tree in each block's shared memory",
    .device = kp::gpu,
    .priority = 20,
    .flags = kp::loop_safe | kp::repeatable,
    .workspace = workspace,
    .launch = launch,
});

}  // namespace
}  // namespace dot
