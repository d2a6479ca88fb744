// One iteration of the marching kernel, applied to planes as they stream past.
//
// A plane that arrives is added, through each slice of the window, to the partial sums of all the
// output planes that read it. That completes the oldest of them, which moves on to the next level.
// So a level remembers no input, only 2 * reach_z planes of sums.
#pragma once

#include "tuned/cells.cuh"

namespace stencil {

inline constexpr int reach_z = shape.reach_z;
inline constexpr bool adds_images = folds && !shape.loads_images;

/// Planes between the arriving one and each end of the grid: negative when it lies outside.
struct Margins {
  int before, after;
};

/// What one plane contributes through each slice. Slice `reach_z + dz` holds the taps at offset dz.
class Contribution {
public:
  __forceinline__ Contribution(const Surround& surround, Weights weights)
      : surround_(surround), weights_(weights) {
    for_each_constant<0, 2 * reach_z + 1>([&](auto index) {
      constexpr int slice = index.value;
      if constexpr (slices[slice].pattern == slice)
        add_taps<slice, true>(patterns_[slice], surround_, weights);
    });
  }

  /// With `starts`, the sums are zero so far.
  template <int dz, bool starts = false>
  __forceinline__ void add_to(Cells& sums) const {
    constexpr Slice<Number> slice = slices[reach_z + dz];
    if constexpr (slice.pattern < 0) {
      add_taps<reach_z + dz, starts>(sums, surround_, weights_);
    } else if constexpr (starts && slice.scale == 1) {
      sums = patterns_[slice.pattern];
    } else {
      for_each_cell([&, slice](int r, int c) {
        sums.at[r][c] = multiply_add(slice.scale, patterns_[slice.pattern].at[r][c], sums.at[r][c]);
      });
    }
  }

private:
  const Surround& surround_;
  Weights weights_;
  Cells patterns_[2 * reach_z + 1]{};
};

class Level {
public:
  /// Takes plane z, and gives plane z - reach_z one iteration on. `source` belongs to plane
  /// z + reach_z. The ends of the grid are handled only when `near_an_end` is set.
  template <bool near_an_end>
  __forceinline__ Cells advance(const Seat& seat, Surround surround, const Cells& source,
                                Margins margins, Weights weights) {
    if constexpr (near_an_end && (adds_images || boundary == Boundary::constant)) {
      if (margins.before < 0 || margins.after < 0) blank(surround);
    }
    const Contribution plane(surround, weights);

    Cells sums[2 * reach_z + 1];  // sums[reach_z + k] is output plane z + k
#pragma unroll
    for (int i = 0; i < 2 * reach_z; ++i) sums[i] = sums_[i];
    sums[2 * reach_z] = source;

    // Images go first, into sums that have not moved yet, which needs no more registers. The newest
    // sum has yet to be started, and only a mirror's reach it.
    if constexpr (near_an_end && adds_images) add_images<0, 2 * reach_z>(plane, margins, sums);

    for_each_constant<-reach_z, reach_z + 1>([&](auto index) {
      constexpr int k = index.value;
      Cells& sum = sums[reach_z + k];
      const Cells before = sum;
      plane.add_to<-k, k == reach_z && !shape.has_source>(sum);
      if constexpr (boundary == Boundary::fixed && k <= 0) {
        // A kept cell's sum becomes its value as its own plane goes by, and then stays so.
        const bool on_rim =
            near_an_end && (margins.before + k < reach_z || margins.after - k < reach_z);
        for_each_cell([&](int r, int c) {
          const Number kept = k == 0 ? surround.at(r, c) : before.at[r][c];
          sum.at[r][c] = select(on_rim | seat.keeps(r, c), kept, sum.at[r][c]);
        });
      }
    });
    if constexpr (near_an_end && adds_images)
      add_images<2 * reach_z, 2 * reach_z + 1>(plane, margins, sums);

#pragma unroll
    for (int i = 0; i < 2 * reach_z; ++i) sums_[i] = sums[i + 1];
    return sums[0];
  }

private:
  // A plane outside the grid holds `cval`, or adds nothing because add_images() stands in for it.
  static __forceinline__ void blank(Surround& surround) {
#pragma unroll
    for (auto& row : surround.held) {
#pragma unroll
      for (Number& cell : row) cell = folds ? Number{} : cval();
    }
  }

  // A plane near an end is also read as its images, which lie `out` planes beyond that end. This
  // adds them to the sums from `first` up to `end`.
  template <int first, int end>
  static __forceinline__ void add_images(const Contribution& plane, Margins margins, Cells* sums) {
    for_each_constant<-reach_z, reach_z + 1>([&](auto index) {
      constexpr int dz = index.value;
      constexpr int side = dz < 0 ? -1 : 1;
#pragma unroll
      for (int out = 1; out <= side * dz; ++out) {
        const int target = reach_z + side * (image_of(-out) + out) - dz;
        if (target >= first && target < end &&
            (dz < 0 ? margins.before : margins.after) == image_of(-out))
          plane.add_to<dz>(sums[target]);
      }
    });
  }

  Cells sums_[2 * reach_z]{};
};

}  // namespace stencil
