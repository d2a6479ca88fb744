// A matmul in which each thread computes four rows of a column, and so reads b a quarter as often.
#include <kernelpipe/cuda.hpp>

namespace {

using kp::Int64;

constexpr int block_threads = 128;
constexpr int thread_rows = 4;

__global__ void multiply(const float* a, const float* b, float* c, Int64 m, Int64 k, Int64 n) {
  const Int64 thread = Int64{blockIdx.x} * block_threads + threadIdx.x;
  const Int64 top = thread / n * thread_rows;
  const Int64 column = thread % n;
  if (top >= m) return;
  float sums[thread_rows] = {};
  for (Int64 i = 0; i < k; ++i) {
    const float factor = b[i * n + column];
    for (int row = 0; row < thread_rows; ++row) {
      if (top + row < m) sums[row] += a[(top + row) * k + i] * factor;
    }
  }
  for (int row = 0; row < thread_rows; ++row) {
    if (top + row < m) c[(top + row) * n + column] = sums[row];
  }
}

void launch(const kp::Call& call) {
  const Int64 m = call.input(0).shape[0];
  const Int64 k = call.input(0).shape[1];
  const Int64 n = call.input(1).shape[1];
  const unsigned blocks = kp::blocks_for(kp::ceil_div(m, thread_rows) * n, block_threads);
  kp::launch(call, multiply, {blocks, block_threads}, call.in<float>(0), call.in<float>(1),
             call.out<float>(), m, k, n);
}

kp::Support supports(const kp::Problem& problem) {
  const kp::Tensor a = problem.input(0);
  const kp::Tensor b = problem.input(1);
  if (problem.input_count() > 2) throw kp::Refusal("takes no c");
  if (a.dtype != kp::DType::float32 || a.rank() != 2 || b.rank() != 2) {
    throw kp::Refusal("takes only float32 matrices");
  }
  return {.priority = 1};  // low, so that `auto` keeps its choice until `tune` finds this faster
}

const kp::Implementation coarse({
    .operation = "matmul",
    .name = "coarse",
    .summary = "four rows a thread",
    .device = kp::gpu,
    .flags = kp::loop_safe | kp::repeatable,
    .parameters = {"precision"},  // plain multiply-adds satisfy every value
    .supports = supports,
    .launch = launch,
});

}  // namespace
