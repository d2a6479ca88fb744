// shared.cu for any product: batches, transposes, `alpha` and `c`, and sizes beyond 32 bits.
#pragma once

#include <kernelpipe/cuda.hpp>

#include "product.hpp"
#include "tiles.hpp"

namespace matmul::general {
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
      a_tile[y][x] = row < product.m && start + x < product.k ? a.at(row, start + x) : 0;
      b_tile[y][x] = start + y < product.k && column < product.n ? b.at(start + y, column) : 0;
      __syncthreads();
      for (int i = 0; i < side; ++i) sum += a_tile[y][i] * b_tile[i][x];
      __syncthreads();
    }
    if (row < product.m && column < product.n) product.store(sum, tile.batch, row, column);
  }
}

template <class T>
void launch(const kp::Call& call, const Operands<T>& product, int side) {
  const unsigned blocks = kp::blocks_for(Tiling(product, side, side).count(), 1);
  kp::launch(call, side == 32 ? multiply<T, 32> : multiply<T, 16>, {blocks, dim3(side, side)},
             product);
}

}  // namespace
}  // namespace matmul::general
