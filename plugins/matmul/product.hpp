// What every implementation of matmul agrees on: how a step becomes a Product.
#pragma once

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
    if constexpr (kp::is_integer<T>) {
      return static_cast<kp::Compute<T>>(problem.integer(name));
    } else {
      return static_cast<kp::Compute<T>>(problem.number(name));
    }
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

}  // namespace matmul
