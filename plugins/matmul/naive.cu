// Matmul through global memory alone: each thread walks one row of a and one column of b.
// Neighbouring threads take neighbouring columns, so their reads of b and their writes coalesce.
#include <kernelpipe/cuda.hpp>

#include "product.hpp"

namespace matmul {
namespace {

constexpr int block_threads = 256;

template <class T>
__global__ void multiply(const Operands<T> product) {
  // Widened before the multiplication, which would overflow 32 bits.
  const Int64 element = Int64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (element >= product.elements()) return;
  const Int64 batch = element / product.n / product.m;
  const Int64 row = element / product.n % product.m;
  const Int64 column = element % product.n;

  const Matrix<T> a = product.a_of(batch);
  const Matrix<T> b = product.b_of(batch);
  kp::Compute<T> sum = 0;
  for (Int64 i = 0; i < product.k; ++i) sum += a.at(row, i) * b.at(i, column);
  product.store(sum, batch, row, column);
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const Operands<T> product = operands_of<T>(call);
    const unsigned blocks = kp::blocks_for(product.elements(), block_threads);
    kp::launch(call, multiply<T>, {blocks, block_threads}, product);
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
