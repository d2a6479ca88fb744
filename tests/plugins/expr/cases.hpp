// Shorthands for the tests of the expr plugin.
#pragma once

#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {

inline constexpr DType f16 = DType::float16, bf16 = DType::bfloat16, f32 = DType::float32,
                       f64 = DType::float64, i32 = DType::int32, i64 = DType::int64;

inline HostTensor random_input(DType dtype, Shape shape, std::uint64_t seed = 1) {
  return random_tensor({dtype, std::move(shape)}, seed);
}

/// The coordinates of a row-major index.
inline Shape unravel(Int64 index, const Shape& shape) {
  Shape at(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    at[axis] = index % shape[axis];
  return at;
}

inline Int64 ravel(const Shape& at, const Shape& shape) {
  Int64 index = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) index = index * shape[axis] + at[axis];
  return index;
}

}  // namespace kp::test
