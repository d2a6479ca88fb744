// The order in which the blocks of a tensor-core kernel take tiles.
#pragma once

#include "tuned/divisor.hpp"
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
  /// A block's place in its cluster.
  struct Seat {
    unsigned row;
    unsigned column;
  };

  Schedule(const Product& product, const Plan& plan)
      : cluster_rows_(plan.cluster_rows),
        cluster_columns_(plan.cluster_columns),
        cluster_blocks_(plan.cluster_blocks()),
        height_(plan.height),
        width_(plan.width),
        slices_(plan.slices.count),
        across_(
            kp::ceil_div(plan.is_transposed ? product.m : product.n, width_ * cluster_columns_)),
        is_transposed_(plan.is_transposed),
        last_start_(plan.backs_off ? kp::round_up(product.m, 16) -
                                         std::min<Int64>(kp::round_up(product.m, 16),
                                                         plan.is_transposed ? width_ : height_)
                                   : ~0U),
        band_height_(plan.runs_across ? 2 : band_tiles / plan.cluster_rows),
        band_patches_(band_height_.value() * across_),
        whole_(rows_of(plan.slices.first_row / (height_ * plan.cluster_rows))),
        sliced_(rows_of(kp::ceil_div(plan.is_transposed ? product.n : plan.slices.rows(product),
                                     height_ * plan.cluster_rows))),
        whole_count_(product.batches * whole_.down * across_),
        count_(whole_count_ + product.batches * plan.slices.count * sliced_.down * across_) {}

  KP_HOST_DEVICE unsigned count() const { return count_; }
  KP_HOST_DEVICE unsigned cluster_blocks() const { return cluster_blocks_.value(); }

  __device__ Seat seat() const {
    const auto [column, row] = cluster_rows_.divide(cluster_blocks_.divide(blockIdx.x).remainder);
    return {row, column};
  }

  /// The tile may lie wholly outside the result; its block still takes part in the shared loads.
  __device__ Task task(unsigned index, Seat seat) const {
    const bool is_whole = index < whole_count_;
    const Rows rows = is_whole ? whole_ : sliced_;
    const auto [matrix, patch] = rows.patches.divide(is_whole ? index : index - whole_count_);
    const auto [batch, slice] = slices_.divide(matrix);
    const auto [band, in_band] = band_patches_.divide(patch);
    const unsigned top = band * band_height_.value();
    const Divisor height =
        top + band_height_.value() <= rows.down ? band_height_ : rows.last_band_height;
    const auto [right, down] = height.divide(in_band);
    const unsigned y = (is_whole ? 0 : whole_.down) + top + down;
    const unsigned x = band % 2 == 0 ? right : across_ - 1 - right;
    const unsigned row = (y * cluster_rows_.value() + seat.row) * height_;
    const unsigned column = (x * cluster_columns_ + seat.column) * width_;
    return {static_cast<int>(is_whole ? matrix : batch),
            is_whole ? all_of_k : static_cast<int>(slice),
            static_cast<int>(is_transposed_ ? row : min(row, last_start_)),
            static_cast<int>(is_transposed_ ? min(column, last_start_) : column),
            static_cast<int>(is_transposed_ ? column : row)};
  }

  template <class Body>
  __device__ void for_each_task(Body&& body) const {
#pragma unroll 1
    for (unsigned index = cluster_blocks_.divide(blockIdx.x).quotient; index < count_;
         index += cluster_blocks_.divide(gridDim.x).quotient)
      body(task(index, seat()));
  }

private:
  static constexpr unsigned band_tiles = 16;

  /// Of patches, in one matrix.
  struct Rows {
    unsigned down;
    Divisor patches;
    Divisor last_band_height;
  };

  Rows rows_of(unsigned down) const {
    return {down, Divisor(down * across_), Divisor(down % band_height_.value())};
  }

  Divisor cluster_rows_;
  unsigned cluster_columns_;
  Divisor cluster_blocks_;
  unsigned height_;
  unsigned width_;
  Divisor slices_;
  unsigned across_;
  bool is_transposed_;
  unsigned last_start_;
  Divisor band_height_;
  Divisor band_patches_;
  Rows whole_;
  Rows sliced_;
  unsigned whole_count_;
  unsigned count_;
};

}  // namespace matmul
