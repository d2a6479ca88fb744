// The ways in which a warp multiplies 16 rows of a by 8 columns of b. Each has its type of Sum,
// takes so many fragments along k at a time, and makes Values of them as they arrive.
#pragma once

#include "ampere/operand.cuh"

namespace matmul::staged {

template <class Words>
__device__ uint4 as_a(const Words& w) {
  return {w[0], w[1], w[2], w[3]};
}
template <class Words>
__device__ uint2 as_b(const Words& w, int half) {
  return {w[2 * half], w[2 * half + 1]};
}

/// 16-bit floats, or float32 as ptx::Tf32: the tensor cores sum all of k.
template <class Operand>
struct OneProduct {
  using Sum = float;
  using Value = unsigned;
  static constexpr int fragments = 1;

  static __device__ Value value_of(unsigned word) {
    return std::is_same_v<Operand, ptx::Tf32> ? ptx::rounded_to_tf32(word) : word;
  }
  static __device__ void multiply(Sum (&sums)[4], const Value (&a)[1][4], const Value (&b)[1][4],
                                  int half) {
    ptx::mma<Operand>(sums, as_a(a[0]), as_b(b[0], half));
  }
};

/// Full float32 from float16 planes: a b = high high + (low high + high low). The tensor cores
/// truncate as they add, so they sum only 32 of k, small terms first.
struct ThreeProducts {
  using Sum = float;
  using Value = unsigned;
  static constexpr int fragments = 4;  // two of the high plane, then the same two of the low

  static __device__ Value value_of(unsigned word) { return word; }
  static __device__ void multiply(Sum (&sums)[4], const Value (&a)[4][4], const Value (&b)[4][4],
                                  int half) {
    float run[4]{};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      ptx::mma<kp::Half>(run, as_a(a[2 + i]), as_b(b[i], half));
      ptx::mma<kp::Half>(run, as_a(a[i]), as_b(b[2 + i], half));
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) ptx::mma<kp::Half>(run, as_a(a[i]), as_b(b[i], half));
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] += run[i];
  }
};

/// float64, and float32 widened to it.
struct Doubles {
  using Sum = double;
  using Value = double;
  static constexpr int fragments = 1;

  static __device__ Value value_of(double word) { return word; }
  static __device__ Value value_of(unsigned word) { return __uint_as_float(word); }
  static __device__ void multiply(Sum (&sums)[4], const Value (&a)[1][4], const Value (&b)[1][4],
                                  int half) {
    ptx::mma(sums, {a[0][0], a[0][2]}, {a[0][1], a[0][3]}, {b[0][2 * half], b[0][2 * half + 1]});
  }
};

}  // namespace matmul::staged
