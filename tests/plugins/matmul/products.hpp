// Matmul problems for the tests, and the comparison that they share.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "support/steps.hpp"

namespace kp::test {

struct ProductCase {
  DType dtype = DType::float32;
  Int64 m = 1;
  Int64 n = 1;
  Int64 k = 1;
  bool transpose_a = false;
  bool transpose_b = false;
  Shape a_batches{};
  Shape b_batches{};
  std::optional<Shape> c{};
  std::string precision = "full";

  std::string parameters() const {
    return "precision: " + precision + (transpose_a ? ", transpose_a: true" : "") +
           (transpose_b ? ", transpose_b: true" : "") + (c ? ", alpha: 2, beta: -3" : "");
  }

  /// Small whole numbers. Every method sums them exactly, so a single wrong term shows.
  std::vector<HostTensor> inputs() const {
    const auto stack = [](Shape shape, Int64 rows, Int64 columns, bool transposed) {
      shape.push_back(transposed ? columns : rows);
      shape.push_back(transposed ? rows : columns);
      return shape;
    };
    std::vector<Shape> shapes{stack(a_batches, m, k, transpose_a),
                              stack(b_batches, k, n, transpose_b)};
    if (c) shapes.push_back(*c);
    std::vector<HostTensor> tensors;
    for (const Shape& shape : shapes) {
      const HostTensor whole = random_tensor({DType::int32, shape}, m + n + k + tensors.size());
      tensors.push_back(tensor_of({dtype, shape}, values_of(whole)));
    }
    return tensors;
  }
};

/// Draws the layouts, batches and c for a product of these sizes.
inline ProductCase vary(ProductCase product, std::mt19937& random) {
  product.transpose_a = random() % 2 == 0;
  product.transpose_b = random() % 2 == 0;
  const std::pair<Shape, Shape> batches[] = {{}, {}, {{2}, {2}}, {{3}, {}}, {{2, 1}, {2}}};
  std::tie(product.a_batches, product.b_batches) = batches[random() % std::size(batches)];
  const Shape addends[] = {{}, {product.n}, {product.m, 1}, {product.m, product.n}};
  if (random() % 2 == 0) product.c = addends[random() % std::size(addends)];
  return product;
}

inline void check_exact(const ProductCase& product, StepCase step,
                        const std::string& oracle = "reference") {
  step.op = "matmul";
  step.parameters = product.parameters();
  const std::vector<HostTensor> inputs = product.inputs();
  INFO(step.impl << "[" << step.config << "] on " << to_string(inputs[0]) << " by "
                 << to_string(inputs[1]) << ", " << step.parameters);
  const HostTensor want = run_step({"matmul", oracle, step.parameters}, inputs);
  CHECK(largest_difference(run_step(step, inputs), want) == 0);
}

}  // namespace kp::test
