// The classic shared-memory matmul. A block owns a square tile of the result and slides along k:
// each thread fetches one element of a and one of b, and then all of them use the whole tiles.
// Every value fetched serves `side` threads, so global memory is read `side` times less.
#include "general/shared.cuh"

namespace matmul {
namespace {

template <class T, int side, class Number = kp::Compute<T>>
__global__ void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
  __shared__ Number a_tile[side][side];
  __shared__ Number b_tile[side][side];
  const int y = threadIdx.y;
  const int x = threadIdx.x;
  const int row = blockIdx.y * side + y;
  const int column = blockIdx.x * side + x;

  Number sum = 0;
  for (int start = 0; start < k; start += side) {
    // Threads past an edge bring a zero and stay: every thread must reach both barriers.
    const bool has_a = row < m && start + x < k;
    const bool has_b = start + y < k && column < n;
    const T from_a = has_a ? a[row * k + start + x] : T{};
    const T from_b = has_b ? b[(start + y) * n + column] : T{};
    a_tile[y][x] = kp::cast<Number>(from_a);
    b_tile[y][x] = kp::cast<Number>(from_b);
    __syncthreads();  // the tiles are whole before anyone reads them
    for (int i = 0; i < side; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();  // everyone has read them before anyone overwrites them
  }
  if (row < m && column < n) c[row * n + column] = kp::cast<T>(sum);
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const Operands<T> product = operands_of<T>(call);
    const bool fills_a_large_tile = std::min(product.m, product.n) >= 32;
    const bool large = call.config().empty() ? fills_a_large_tile : call.config() == "tile=32";
    const int side = large ? 32 : 16;
    if (!is_plain(product)) return general::launch(call, product, side);
    const dim3 blocks(kp::blocks_for(product.n, side), kp::blocks_for(product.m, side));
    kp::launch(call, large ? multiply<T, 32> : multiply<T, 16>, {blocks, dim3(side, side)},
               product.a_data, product.b_data, product.out, product.m, product.n, product.k);
  });
}

const kp::Implementation shared({
    .operation = "matmul",
    .name = "shared",
    .summary = "square tiles of both operands in shared memory",
    .device = kp::gpu,
    .priority = 20,
    .flags = kp::loop_safe | kp::repeatable,
    .configs = {"tile=16", "tile=32"},
    .launch = launch,
});

}  // namespace
}  // namespace matmul
