// The classic shared-memory matmul. A block owns a square tile of the result and slides along k:
// each thread fetches one element of a and one of b, and then all of them use the whole tiles.
// Every value fetched serves `side` threads, so global memory is read `side` times less.
#include <kernelpipe/cuda.hpp>

#include "product.hpp"
#include "tiles.hpp"

namespace matmul {
namespace {

template <class T, int side>
__global__ void __launch_bounds__(side* side) multiply(const Operands<T> product) {
  __shared__ kp::Compute<T> a_tile[side][side];
  __shared__ kp::Compute<T> b_tile[side][side];
  const unsigned y = threadIdx.y;
  const unsigned x = threadIdx.x;

  // The grid is flat, because its y and z stop at 65,535 blocks.
  const Tiling tiling(product, side, side);
  for (Int64 index = blockIdx.x; index < tiling.count(); index += gridDim.x) {
    const Tile tile = tiling[index];
    const Matrix<T> a = product.a_of(tile.batch);
    const Matrix<T> b = product.b_of(tile.batch);
    const Int64 row = tile.row + y;
    const Int64 column = tile.column + x;

    kp::Compute<T> sum = 0;
    for (Int64 start = 0; start < product.k; start += side) {
      // Threads past an edge bring a zero and stay: every thread must reach both barriers.
      a_tile[y][x] = row < product.m && start + x < product.k ? a.at(row, start + x) : 0;
      b_tile[y][x] = start + y < product.k && column < product.n ? b.at(start + y, column) : 0;
      __syncthreads();  // the tiles are whole before anyone reads them
      for (int i = 0; i < side; ++i) sum += a_tile[y][i] * b_tile[i][x];
      __syncthreads();  // everyone has read them before anyone overwrites them
    }
    if (row < product.m && column < product.n) product.store(sum, tile.batch, row, column);
  }
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const Operands<T> product = operands_of<T>(call);
    const bool fills_a_large_tile = std::min(product.m, product.n) >= 32;
    const bool large = call.config().empty() ? fills_a_large_tile : call.config() == "tile=32";
    const unsigned side = large ? 32 : 16;
    const unsigned blocks = kp::blocks_for(Tiling(product, side, side).count(), 1);
    kp::launch(call, large ? multiply<T, 32> : multiply<T, 16>, {blocks, dim3(side, side)},
               product);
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
