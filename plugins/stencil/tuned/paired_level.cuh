// A level for the five-point window whose four neighbours weigh the same, as in heat flow and
// Jacobi iteration. One cell's north and west are the south and east of the cell diagonally before
// it, so each such pair is summed once and used twice: four operations a cell instead of five.
#pragma once

#include "tuned/level.cuh"

namespace stencil {

class PairedLevel {
public:
  /// As Level::advance, without a source.
  template <bool near_an_end>
  __forceinline__ Cells advance(const Seat& seat, const Surround& surround, const Cells&,
                                Margins margins, Weights weights) {
    const Number neighbour = weights[0];
    const Number centre = weights[slices[reach_z].first_tap];
    const bool is_outside = near_an_end && (margins.before < 0 || margins.after < 0);
    const auto cell = [&](int c) { return select(is_outside, cval(), surround.at(0, c)); };

    Number pairs[columns + 1];
#pragma unroll
    for (int c = columns; c >= 0; --c) {
      const Number weighed = weights.times(0, cell(c));
      pairs[c] = multiply_add(neighbour, cell(c - 1), north_[c]);
      if constexpr (near_an_end && folds) {
        // The row beyond each end repeats the one at that end.
        if (margins.before == 0) pairs[c] = multiply_add(neighbour, cell(c - 1), weighed);
        if (margins.after < 0 && c > 0) pairs[c] = north_[c] + north_[c - 1];
      }
      north_[c] = weighed;
    }

    Cells finished;
#pragma unroll
    for (int c = 0; c < columns; ++c) {
      const auto keeps = [&](int dz) {
        const bool on_rim = near_an_end && (margins.before + dz < 1 || margins.after - dz < 1);
        return boundary == Boundary::fixed && (on_rim | seat.keeps(0, c));
      };
      finished.at[0][c] = select(keeps(-1), partial_[c], partial_[c] + pairs[c + 1]);
      partial_[c] = select(keeps(0), cell(c), multiply_add(centre, cell(c), pairs[c]));
    }
    return finished;
  }

private:
  Number north_[columns + 1]{};  ///< the last row, weighed
  Number partial_[columns]{};    ///< its sums, which still lack south and east
};

}  // namespace stencil
