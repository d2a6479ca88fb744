// The order in which the blocks of a tensor-core kernel take tiles.
#pragma once

#include "tuned/plan.hpp"

namespace matmul {

/// One tile, over one slice of k.
struct Task {
  int batch;
  int slice;
  int row;
  int column;
  int first_kept;  ///< of the result's rows; see Plan::backs_off
};

/// Clusters take patches of tiles in turn. The patches run down a band of rows before they move
/// right, so those in progress form a rough square, whose operands stay in the L2 cache.
/// The rows that take all of k come first, and then the slices of the rest.
class Schedule {
public:
  Schedule(const Product& product, const Plan& plan)
      : cluster_rows_(plan.cluster_rows),
        cluster_columns_(plan.cluster_columns),
        height_(plan.height),
        width_(plan.width),
        slices_(plan.slices.count),
        whole_down_(plan.slices.first_row / (height_ * cluster_rows_)),
        sliced_down_(kp::ceil_div(plan.is_transposed ? product.n : plan.slices.rows(product),
                                  height_ * cluster_rows_)),
        across_(
            kp::ceil_div(plan.is_transposed ? product.m : product.n, width_ * cluster_columns_)),
        is_transposed_(plan.is_transposed),
        last_start_(plan.backs_off ? kp::round_up(product.m, 16) -
                                         std::min<Int64>(kp::round_up(product.m, 16),
                                                         plan.is_transposed ? width_ : height_)
                                   : ~0U),
        band_(plan.runs_across ? 2 : band_tiles / cluster_rows_),
        whole_count_(product.batches * whole_down_ * across_),
        count_(whole_count_ + product.batches * slices_ * sliced_down_ * across_) {}

  KP_HOST_DEVICE unsigned count() const { return count_; }
  KP_HOST_DEVICE unsigned cluster_blocks() const { return cluster_rows_ * cluster_columns_; }

  /// For the block of this rank in its cluster. Its tile may lie wholly outside the result; it
  /// still takes part in the shared loads.
  __device__ Task task(unsigned index, unsigned rank) const {
    const bool is_whole = index < whole_count_;
    const unsigned place = is_whole ? index : index - whole_count_;
    const unsigned down = is_whole ? whole_down_ : sliced_down_;
    const unsigned matrix = place / (down * across_);
    const unsigned patch = place % (down * across_);
    const unsigned band = patch / (band_ * across_);
    const unsigned in_band = patch % (band_ * across_);
    const unsigned height = min(band_, down - band * band_);
    const unsigned y = (is_whole ? 0 : whole_down_) + band * band_ + in_band % height;
    const unsigned x = band % 2 == 0 ? in_band / height : across_ - 1 - in_band / height;
    const unsigned row = (y * cluster_rows_ + rank % cluster_rows_) * height_;
    const unsigned column = (x * cluster_columns_ + rank / cluster_rows_) * width_;
    return {static_cast<int>(is_whole ? matrix : matrix / slices_),
            is_whole ? all_of_k : static_cast<int>(matrix % slices_),
            static_cast<int>(is_transposed_ ? row : min(row, last_start_)),
            static_cast<int>(is_transposed_ ? min(column, last_start_) : column),
            static_cast<int>(is_transposed_ ? column : row)};
  }

  template <class Body>
  __device__ void for_each_task(Body&& body) const {
    const unsigned clusters = gridDim.x / cluster_blocks();
#pragma unroll 1
    for (unsigned index = blockIdx.x / cluster_blocks(); index < count_; index += clusters)
      body(task(index, blockIdx.x % cluster_blocks()));
  }

private:
  static constexpr unsigned band_tiles = 16;

  unsigned cluster_rows_;
  unsigned cluster_columns_;
  unsigned height_;
  unsigned width_;
  unsigned slices_;
  unsigned whole_down_;
  unsigned sliced_down_;
  unsigned across_;
  bool is_transposed_;
  unsigned last_start_;
  unsigned band_;
  unsigned whole_count_;
  unsigned count_;
};

}  // namespace matmul
