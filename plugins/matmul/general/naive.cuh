// naive.cu for any product: batches, transposes, `alpha` and `c`, and sizes beyond 32 bits.
#pragma once

#include <kernelpipe/cuda.hpp>

#include "product.hpp"

namespace matmul::general {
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

template <class T>
void launch(const kp::Call& call, const Operands<T>& product) {
  const unsigned blocks = kp::blocks_for(product.elements(), block_threads);
  kp::launch(call, multiply<T>, {blocks, block_threads}, product);
}

}  // namespace
}  // namespace matmul::general
