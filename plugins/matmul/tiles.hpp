// Cuts the result into rectangles and numbers them, so that a flat grid can cover any shape.
#pragma once

#include "operands.hpp"

namespace matmul {

struct Tile {
  Int64 batch;
  Int64 row;  ///< of its first element
  Int64 column;
};

class Tiling {
public:
  KP_HOST_DEVICE Tiling(const Product& product, int rows, int columns)
      : rows_(rows),
        columns_(columns),
        down_(kp::ceil_div(product.m, rows)),
        across_(kp::ceil_div(product.n, columns)),
        batches_(product.batches) {}

  KP_HOST_DEVICE Int64 count() const { return batches_ * down_ * across_; }

  /// In row-major order.
  KP_HOST_DEVICE Tile operator[](Int64 index) const {
    return {index / across_ / down_, index / across_ % down_ * rows_, index % across_ * columns_};
  }

private:
  int rows_;
  int columns_;
  Int64 down_;
  Int64 across_;
  Int64 batches_;
};

}  // namespace matmul
