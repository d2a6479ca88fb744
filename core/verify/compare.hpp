// Element-by-element comparison of host tensors, in which NaN never passes by accident.
#pragma once

#include <span>

#include "base/host_tensor.hpp"

namespace kp::host {

/// As numpy.allclose: |got - want| <= absolute + relative * |want|.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Comparison {
  Int64 checked = 0;
  Int64 wrong = 0;
  double largest_error = 0;
  double largest_finite_error = 0;
  double largest_wanted = 0;
  std::string first_wrong{};
  bool inconclusive = false;  ///< the tolerance is as large as the data, so passing proves nothing

  bool passed() const { return wrong == 0; }
  /// The largest error over the largest wanted magnitude.
  double relative_error() const {
    return largest_error / (largest_wanted > 0 ? largest_wanted : 1);
  }
  /// Such as "3 of 100 elements differ; the first: [0, 2] is 1, expected 2".
  std::string summary() const;
};

inline constexpr const char* why_inconclusive =
    "inconclusive: the tolerance is as large as the data";

/// `want` has `got`'s size, or one element for all, or one for each of `indices`.
Comparison compare(const Tensor& got, const Tensor& want, Tolerance tolerance,
                   std::span<const Int64> indices = {});

/// Such as "[0, 2] is 1", or "it is 1" for a scalar.
std::string describe_element(const Tensor& tensor, Int64 index);

}  // namespace kp::host
