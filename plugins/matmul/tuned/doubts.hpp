// The parts of a result that need repair. The result is cut into squares, and each of those into
// patches, so that one bad row or column costs only a strip.
#pragma once

#include "tiles.hpp"
#include "tuned/divisor.hpp"

namespace matmul {

/// In the workspace: the count of doubted squares, the marks of every square, and a list of the
/// doubted ones. Squares are numbered in row-major order.
class Doubts {
public:
  static constexpr int side = 64;
  static constexpr int patch_rows = 4;
  static constexpr int patch_columns = 8;  // a sector of each row of b

  struct Square {
    unsigned number;
    /// A bit for each row of patches, and above those one for each column. A patch is doubted where
    /// both are set.
    unsigned marks;
  };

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

#ifdef __CUDACC__
  /// `down` has a bit for the element's patch, and for each below it in the same square.
  __device__ void mark(Int64 batch, Int64 row, Int64 column, unsigned down = 1) const {
    const auto number = static_cast<unsigned>(
        (batch * down_.value() + row / side) * across_.value() + column / side);
    const unsigned bits =
        down << (row % side / patch_rows) | 1U << (row_bits + column % side / patch_columns);
    unsigned* const marks = count_ + 1 + number;
    if ((*marks & bits) != bits && atomicOr(marks, bits) == 0) list_[atomicAdd(count_, 1)] = number;
  }

  __device__ unsigned count() const { return *count_; }
  __device__ Square operator[](unsigned i) const { return {list_[i], count_[1 + list_[i]]}; }

  __device__ Tile corner(Square square) const {
    const auto [band, column] = across_.divide(square.number);
    const auto [batch, row] = down_.divide(band);
    return {batch, Int64{row} * side, Int64{column} * side};
  }

  static __device__ unsigned patches(Square square) {
    return __popc(rows(square)) * __popc(columns(square));
  }

  __device__ Tile patch(Square square, unsigned index) const {
    const unsigned height = __popc(rows(square));
    Tile tile = corner(square);
    tile.row += nth_set_bit(rows(square), index % height) * patch_rows;
    tile.column += nth_set_bit(columns(square), index / height) * patch_columns;
    return tile;
  }
#endif

private:
  static constexpr unsigned row_bits = side / patch_rows;

#ifdef __CUDACC__
  static __device__ unsigned rows(Square square) { return square.marks % (1U << row_bits); }
  static __device__ unsigned columns(Square square) { return square.marks >> row_bits; }

  static __device__ int nth_set_bit(unsigned bits, unsigned n) {
#pragma unroll 1
    for (; n > 0; --n) bits &= bits - 1;
    return __ffs(static_cast<int>(bits)) - 1;
  }
#endif

  unsigned* count_ = nullptr;
  unsigned* list_ = nullptr;
  Divisor down_{1};
  Divisor across_{1};
};

}  // namespace matmul
