// What lets float32 pass through float16 safely. Each row of a and column of b is scaled by a
// power of two into float16's range. Afterwards each sum is scaled back, and checked: if it cannot
// be vouched for, its patch is marked for repair. docs/matmul.md derives the bound.
#pragma once

#include "tuned/doubts.hpp"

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

/// Of a scaled sum. False if it is NaN (as any Inf or NaN in a split line makes it), if it is
/// under the floor, or if the scales' product leaves float32's normal range.
KP_HOST_DEVICE inline bool is_trusted(float sum, LineScale row, LineScale column) {
  const float scale = row.scale * column.scale;
  return (fabsf(sum) >= row.floor + column.floor) & (scale >= 0x1p-126F) & (scale <= 0x1p127F);
}

/// Scales a sum back, and says whether it is trusted.
KP_HOST_DEVICE inline bool rescale(float& sum, LineScale row, LineScale column) {
  const bool trusted = is_trusted(sum, row, column);
  sum *= row.scale * column.scale;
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
