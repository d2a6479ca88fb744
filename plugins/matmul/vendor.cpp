#include "vendor.hpp"

#include "tuned/fitted.hpp"
#include "tuned/slicing.hpp"

namespace matmul {

std::size_t bytes_for_sums(const kp::Problem& problem) {
  if (problem.input_count() < 3 || kp::size_of(problem.input(0).dtype) != 2) return 0;
  return kp::round_up(product_of(problem).elements() * Int64{sizeof(float)}, 256);
}

bool prefers_cublas(const kp::Problem& problem) {
  if (const auto whole = problem.whole(); whole && !prefers_cublas(*whole)) return false;
  const Product product = product_of(problem);
  const kp::DType dtype = problem.input(0).dtype;
  if (!kp::is_float(dtype)) return false;
  const Precision precision = precision_of(problem);
  const auto bytes = static_cast<Int64>(kp::size_of(dtype));
  const Int64 narrow = std::min(product.m, product.n);
  const double terms = static_cast<double>(product.m * product.n) * static_cast<double>(product.k);
  if (product.terms() < 0x1p24 || terms < 0x1p18) return false;
  if (bytes_for_sums(problem) > problem.workspace_limit()) return false;
  // Elsewhere than on Hopper nothing has been measured, and `tuned` has a lead only where it
  // splits.
  if (problem.device().compute_capability != 90) return bytes == 2 || precision == Precision::tf32;

  if (precision != Precision::strict) return false;
  // cuBLAS needs an extra pass for c, and slows down on rows of odd length.
  const auto is_odd = [&](Int64 length) { return length * bytes % 16 != 0; };
  if (problem.input_count() > 2 || narrow <= 16 || is_odd(product.a.pitch()) ||
      is_odd(product.b.pitch()) || is_odd(product.n)) {
    return false;
  }
  return !quickest_plan(Step(problem), problem).plan.is_batched();
}

double cublas_share(const kp::Problem& problem) {
  const int capability = problem.device().compute_capability;
  if (capability == 90) return fitted::cublas_share;
  return capability < 80 ? fitted::cublas_share_on_turing : fitted::cublas_share_on_ampere;
}

}  // namespace matmul
