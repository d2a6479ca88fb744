// Dot through global memory alone: one thread a product, then one launch for each level of a tree.
// Threads cannot see each other's work within a launch, so every level is a trip to memory.
#include <kernelpipe/cuda.hpp>

#include "dot.hpp"

namespace dot {
namespace {

using kp::Int64;

constexpr int block_threads = 256;
constexpr int fan_in = 16;

// Widened before the multiplication, which would overflow 32 bits.
__device__ Int64 thread_index() { return Int64{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class T>
__global__ void multiply(const T* a, const T* b, kp::Wide<T>* terms, Int64 n) {
  const Int64 i = thread_index();
  if (i < n) terms[i] = product(a[i], b[i]);
}

// Leaves `kept` terms of `n`. Thread i alone touches the terms i, i + kept, i + 2 kept and so on.
template <class Sum>
__global__ void fold(Sum* terms, Int64 n, Int64 kept) {
  const Int64 i = thread_index();
  if (i >= kept) return;
  Sum sum = terms[i];
  for (Int64 other = i + kept; other < n; other += kept) sum += terms[other];
  terms[i] = sum;
}

template <class T>
__global__ void store(const kp::Wide<T>* terms, Int64 n, Result<T>* result) {
  *result = static_cast<Result<T>>(n > 0 ? terms[0] : 0);
}

kp::Grid one_thread_each(Int64 items) {
  return {kp::blocks_for(items, block_threads), block_threads};
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    Int64 n = length(call);
    auto* terms = call.workspace<kp::Wide<T>>();
    kp::launch(call, multiply<T>, one_thread_each(n), call.in<T>(0), call.in<T>(1), terms, n);
    while (n > 1) {
      const Int64 kept = kp::ceil_div(n, fan_in);
      kp::launch(call, fold<kp::Wide<T>>, one_thread_each(kept), terms, n, kept);
      n = kept;
    }
    kp::launch(call, store<T>, {1, 1}, terms, n, call.out<Result<T>>());
  });
}

std::size_t workspace(const kp::Problem& problem) { return length(problem) * sizeof(double); }

const kp::Implementation naive({
    .operation = "dot",
    .name = "naive",
    .summary = "one thread a product, summed through global memory",
    .device = kp::gpu,
    .priority = 10,
    .flags = kp::loop_safe | kp::repeatable,
    .workspace = workspace,
    .launch = launch,
});

}  // namespace
}  // namespace dot
