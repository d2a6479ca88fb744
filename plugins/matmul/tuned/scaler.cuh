// Turns the float32 values of one line into scaled float16 planes.
#pragma once

#include "ampere/ptx.cuh"
#include "tuned/rescale.hpp"

namespace matmul {

struct SplitJob {
  Factor factor;
  const float* from;
  kp::Half* to;
  Int64 line_pitch;
  Int64 plane_pitch;
  /// Where the planes take turns along a line, the bits of k that count whole runs. Else 0.
  int whole_runs;
  LineScale* scales;
  /// A scaled value under `tiny` may lose more than its share of the error bound. Each one raises
  /// its line's floor by `floor_step`.
  float tiny;
  float floor_step;

  /// Once the line's record exists. Whole multiples of a power of two add exactly, so the order
  /// does not matter.
  __device__ void raise_floor(Int64 line, int tiny_values) const {
    if (tiny_values > 0) atomicAdd(&scales[line].floor, tiny_values * floor_step);
  }
};

/// Orders magnitudes from the largest to the smallest. Zero, which loses nothing, comes first.
__device__ inline unsigned smallness_of(float value) { return 0U - 2 * __float_as_uint(value); }

/// Brings a line's largest magnitude to between 2^14 and 2^15, just under float16's limit.
class Scaler {
public:
  __device__ explicit Scaler(float largest) : is_zero_(largest == 0) {
    if (!is_zero_) exponent_ = max((__float_as_int(largest) >> 23) - 14, 1);
  }

  __device__ LineScale record() const { return {scale(), is_zero_ ? -INFINITY : 0}; }

  /// Writes `count` values of a line, from `k` on.
  template <int planes, int count>
  __device__ void write(const SplitJob& job, kp::Half* line, int k,
                        const float (&values)[count]) const {
    struct alignas(2 * count) Halves {
      unsigned pairs[count / 2];
    } high, low;
#pragma unroll
    for (int i = 0; i < count; i += 2) {
      const float first = values[i] * inverse();
      const float second = values[i + 1] * inverse();
      high.pairs[i / 2] = ptx::pair_of<kp::Half>(first, second);
      const auto rounded = kp::bits_as<Pair>(high.pairs[i / 2]);
      low.pairs[i / 2] = ptx::pair_of<kp::Half>(first - static_cast<float>(rounded.first),
                                                second - static_cast<float>(rounded.second));
    }
    kp::Half* const to = line + (k + (k & job.whole_runs));
    *reinterpret_cast<Halves*>(to) = high;
    if (planes == 2) *reinterpret_cast<Halves*>(to + job.plane_pitch) = low;
  }

  __device__ bool is_tiny(const SplitJob& job, unsigned smallness) const {
    return smallness > smallness_of(job.tiny * scale());
  }

private:
  struct Pair {
    kp::Half first, second;
  };

  __device__ float scale() const { return __int_as_float(exponent_ << 23); }
  __device__ float inverse() const { return __int_as_float((254 - exponent_) << 23); }

  bool is_zero_;
  int exponent_ = 127;  // biased, as float32 stores it
};

}  // namespace matmul
