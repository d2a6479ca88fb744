// What lets float32 pass through float16 safely. Each row of a and column of b is scaled by a
// power of two into float16's range. Afterwards each sum is scaled back, and checked: if it cannot
// be vouched for, its tile is marked for repair. docs/matmul.md derives the bound.
#pragma once

#include "tuned/plan.hpp"

namespace matmul {

/// Below this, a float32 loop's error bound is too tight for the split to promise.
inline constexpr Int64 shortest_split_k = 128;
/// Up to this, LineScale::floor counts exactly in float32.
inline constexpr Int64 longest_rescaled_k = 1 << 24;

struct alignas(8) LineScale {
  float scale;  ///< a power of two: the original over the scaled
  /// How large a scaled sum must be to dwarf what this line lost at the bottom of float16's
  /// range. Nearly always 0; minus infinity for a line of zeros, whose sums are exact.
  float floor;
};

/// The squares of the result that need repair: their count, a list of them, and a flag for every
/// square, which keeps it from being listed twice. Squares are numbered in row-major order.
class Doubts {
public:
  static constexpr int side = 64;

  static Int64 squares(const Product& product) {
    return product.batches * kp::ceil_div(product.m, side) * kp::ceil_div(product.n, side);
  }
  static Int64 bytes(const Product& product) { return (1 + 2 * squares(product)) * 4; }
  /// From the start.
  static Int64 words_to_clear(const Product& product) { return 1 + squares(product); }

  Doubts() = default;
  Doubts(std::byte* words, const Product& product)
      : count_(reinterpret_cast<unsigned*>(words)),
        list_(count_ + words_to_clear(product)),
        down_(kp::ceil_div(product.m, side)),
        across_(kp::ceil_div(product.n, side)) {}

  KP_HOST_DEVICE unsigned count() const { return *count_; }
  KP_HOST_DEVICE unsigned operator[](unsigned i) const { return list_[i]; }
#ifdef __CUDACC__
  __device__ void mark(Int64 batch, Int64 row, Int64 column) const {
    const auto square =
        static_cast<unsigned>((batch * down_ + row / side) * across_ + column / side);
    unsigned* const flag = count_ + 1 + square;
    if (*flag == 0 && atomicExch(flag, 1) == 0) list_[atomicAdd(count_, 1)] = square;
  }
#endif

private:
  unsigned* count_ = nullptr;
  unsigned* list_ = nullptr;
  Int64 down_ = 0;
  Int64 across_ = 0;
};

/// Scales a sum back. False if it is NaN (as any Inf or NaN in a split line makes it), if it is
/// under the floor, or if the scales' product leaves float32's normal range.
KP_HOST_DEVICE inline bool rescale(float& sum, LineScale row, LineScale column) {
  const float scale = row.scale * column.scale;
  const bool trusted =
      (fabsf(sum) >= row.floor + column.floor) & (scale >= 0x1p-126F) & (scale <= 0x1p127F);
  sum *= scale;
  return trusted;
}

struct Rescaling {
  const LineScale* rows = nullptr;  ///< null if the operands were not scaled
  const LineScale* columns = nullptr;
  Doubts doubts{};

  KP_HOST_DEVICE const LineScale* rows_of(const Product& product, Int64 batch) const {
    return batch == 0 ? rows : rows + product.offset(product.a, batch) / product.k;
  }
  KP_HOST_DEVICE const LineScale* columns_of(const Product& product, Int64 batch) const {
    return batch == 0 ? columns : columns + product.offset(product.b, batch) / product.k;
  }
};

}  // namespace matmul
