// The oracle, and how far from it an implementation may be.
#pragma once

#include <type_traits>

#include "product.hpp"

namespace matmul {

/// Wider than any implementation's sums.
template <class T>
using Exact = std::conditional_t<std::is_same_v<T, double>, long double, kp::Wide<T>>;

/// One element of the result, by its row-major index.
template <class T>
T exact_element(const Operands<T>& product, Int64 index) {
  const Int64 batch = index / product.n / product.m;
  const Int64 row = index / product.n % product.m;
  const Int64 column = index % product.n;
  const Matrix<T> a = product.a_of(batch);
  const Matrix<T> b = product.b_of(batch);
  Exact<T> sum = 0;
  for (Int64 i = 0; i < product.k; ++i) {
    sum += a.template at<Exact<T>>(row, i) * b.template at<Exact<T>>(i, column);
  }
  return product.finish(sum, product.c_of(batch), row, column);
}

double tolerance(const kp::Problem& problem);
void spot_check(const kp::Problem& problem, kp::Spots& spots);

}  // namespace matmul
