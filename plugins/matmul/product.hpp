// What every implementation of matmul agrees on: how a step becomes a Product.
#pragma once

#include <algorithm>
#include <kernelpipe/declare.hpp>

#include "operands.hpp"

namespace matmul {

static_assert(most_batch_axes == KP_MAX_RANK - 2);

enum class Precision : std::uint8_t { full, strict, tf32 };

/// As numpy.matmul's. Throws a Refusal that says which sizes disagree.
kp::Shape result_shape(const kp::Problem& problem);
Product product_of(const kp::Problem& problem);
/// `full` for every dtype but float32, where alone the parameter has a meaning.
Precision precision_of(const kp::Problem& problem);

template <class T>
Operands<T> operands_of(const kp::Problem& problem) {
  const auto factor = [&](const char* name) {
    using Number = kp::Compute<T>;
    return kp::is_integer<T> ? static_cast<Number>(problem.integer(name))
                             : static_cast<Number>(problem.number(name));
  };
  const kp_problem& raw = problem.raw();
  return {product_of(problem),
          static_cast<const T*>(raw.inputs[0]->data),
          static_cast<const T*>(raw.inputs[1]->data),
          raw.input_count > 2 ? static_cast<const T*>(raw.inputs[2]->data) : nullptr,
          raw.output_count > 0 ? static_cast<T*>(raw.outputs[0]->data) : nullptr,
          factor("alpha"),
          factor("beta")};
}

/// Whether it is the textbook's `a b`: two row-major matrices that 32 bits and one grid can index.
template <class T>
bool is_plain(const Operands<T>& product) {
  const Int64 m = product.m, n = product.n, k = product.k;
  return product.batches == 1 && product.c_data == nullptr && product.alpha == 1 &&
         product.a.row == k && product.a.column == 1 && product.b.row == n &&
         product.b.column == 1 && m <= Int64{65'535} * 16 &&
         std::max({m * k, k * n, m * n}) <= Int64{1} << 30;
}

}  // namespace matmul
