// Matmul through global memory alone: each thread walks one row of a and one column of b.
// Neighbouring threads take neighbouring columns, so their reads of b and their writes coalesce.
#include "general/naive.cuh"

namespace matmul {
namespace {

template <class T, class Number = kp::Compute<T>>
__global__ void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || column >= n) return;
  Number sum = 0;
  for (int i = 0; i < k; ++i)
    sum += kp::cast<Number>(a[row * k + i]) * kp::cast<Number>(b[i * n + column]);
  c[row * n + column] = kp::cast<T>(sum);
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const Operands<T> product = operands_of<T>(call);
    if (!is_plain(product)) return general::launch(call, product);
    constexpr unsigned side = 32;
    const dim3 blocks(kp::blocks_for(product.n, side), kp::blocks_for(product.m, side));
    kp::launch(call, multiply<T>, {blocks, dim3(side, side)}, product.a_data, product.b_data,
               product.out, product.m, product.n, product.k);
  });
}

const kp::Implementation naive({
    .operation = "matmul",
    .name = "naive",
    .summary = "one thread an element, reading global memory",
    .device = kp::gpu,
    .priority = 10,
    .flags = kp::loop_safe | kp::repeatable,
    .launch = launch,
});

}  // namespace
}  // namespace matmul
