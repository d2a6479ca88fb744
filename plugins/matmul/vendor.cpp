#include "vendor.hpp"

#include "tuned/fitted.hpp"
#include "tuned/slicing.hpp"

namespace matmul {

std::size_t bytes_for_sums(const kp::Problem& problem) {
  if (problem.input_count() < 3 || kp::size_of(problem.input(0).dtype) != 2) return 0;
  return kp::round_up(product_of(problem).elements() * Int64{sizeof(float)}, 256);
}

bool prefers_cublas(const kp::Problem& problem) {
  const Product product = product_of(problem);
  const kp::DType dtype = problem.input(0).dtype;
  if (!kp::is_float(dtype)) return false;
  const Precision precision = precision_of(problem);
  const auto bytes = static_cast<Int64>(kp::size_of(dtype));
  const Int64 narrow = std::min(product.m, product.n);
  const double terms = static_cast<double>(product.m * product.n) * static_cast<double>(product.k);
  if (terms * static_cast<double>(product.batches) < 0x1p24 || terms < 0x1p18) return false;
  if (bytes_for_sums(problem) > problem.workspace_limit()) return false;
  // Only on Hopper does `tuned` use the tensor cores.
  if (problem.device().compute_capability != 90) return bytes == 2 || precision == Precision::tf32;

  if (quickest_plan(Step(problem), problem).plan.is_batched()) return false;
  // cuBLAS needs an extra pass for c, and slows down on rows of odd length.
  if (problem.input_count() > 2) return false;
  const auto is_odd = [&](Int64 length) { return length * bytes % 16 != 0; };
  if (narrow == 1) {
    const Strides& matrix = product.m == 1 ? product.b : product.a;
    const bool is_read_across = product.m == 1 ? matrix.column == 1 : matrix.row == 1;
    return !is_odd(matrix.pitch()) && (bytes == 2 || (bytes == 4 && is_read_across));
  }
  // Where both operands are odd, `tuned` copies them, which a small result does not repay.
  if (is_odd(product.a.pitch()) && is_odd(product.b.pitch())) {
    return narrow > 100 && product.elements() <= (bytes == 2 ? 256 * 256 : 768 * 768);
  }
  if (is_odd(product.a.pitch()) || is_odd(product.b.pitch()) || is_odd(product.n)) return false;

  if (bytes == 2) return narrow < 4096;
  if (bytes == 8) return narrow > 16 && (narrow < 4096 || product.k < 128);
  if (precision == Precision::strict) return narrow > 16;
  if (precision == Precision::tf32) return narrow > 16 && narrow <= 2048;
  if (product.k < 128) return narrow >= 1024;
  return product.m > 16 && product.m <= 64 && product.n >= 1024;
}

double cublas_share(const kp::Problem& problem) {
  if (problem.device().compute_capability != 90) return fitted::cublas_share_elsewhere;
  const Product product = product_of(problem);
  const double terms = static_cast<double>(product.elements()) * static_cast<double>(product.k);
  return terms < fitted::terms_to_fill_the_gpu ? fitted::cublas_share_if_small
                                               : fitted::cublas_share;
}

}  // namespace matmul
