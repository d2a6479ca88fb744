// What `auto` knows of cuBLAS, without loading it.
#pragma once

#include "product.hpp"

namespace matmul {

/// Some of cuBLAS's kernels round a 16-bit product before they add c, and so round twice. Where
/// there is a c, it therefore leaves float32 sums in the workspace, and a kernel of ours finishes
/// them.
std::size_t bytes_for_sums(const kp::Problem& problem);

/// Follows the measurements in docs/matmul.md. Products too small to repay loading cuBLAS, and
/// those where the two are level, stay with `tuned`.
bool prefers_cublas(const kp::Problem& problem);

/// Roughly cuBLAS's time over that of `tuned`, where it is preferred.
double cublas_share(const kp::Problem& problem);

}  // namespace matmul
