#include "accuracy.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace matmul {
namespace {

// The k values that one element of the result reads from a factor.
template <class T>
struct Line {
  const T* first = nullptr;
  Int64 stride = 0;
  Exact<T> norm = 0;

  Exact<T> operator[](Int64 i) const {
    const auto value = kp::cast<Exact<T>>(first[i * stride]);
    return std::isfinite(value) ? value : 0;
  }
};

// Of a factor's rows (for a) or columns (for b), the one with the largest 2-norm. Neighbouring
// lines are summed together, which reads memory in order whichever way they run.
template <class T>
Line<T> longest_line(const kp::Tensor& factor, Int64 k, Int64 stride) {
  constexpr Int64 together = 256;
  Line<T> longest{factor.as<T>(), stride};
  if (factor.size() == 0) return longest;
  const Int64 bundles = kp::ceil_div(stride, together);
#pragma omp parallel if (factor.size() > 1 << 18)
  {
    Line<T> own{factor.as<T>(), stride};
#pragma omp for
    for (Int64 job = 0; job < factor.size() / (k * stride) * bundles; ++job) {
      const Int64 start = job % bundles * together;
      const Int64 count = std::min(together, stride - start);
      const Line<T> flat{factor.as<T>() + job / bundles * k * stride + start, 1};
      std::array<Exact<T>, together> squares;
      std::fill_n(squares.begin(), count, 0);
      for (Int64 i = 0; i < k; ++i) {
        for (Int64 line = 0; line < count; ++line) {
          squares[line] += flat[i * stride + line] * flat[i * stride + line];
        }
      }
      for (Int64 line = 0; line < count; ++line) {
        if (squares[line] > own.norm) own = {flat.first + line, stride, squares[line]};
      }
    }
#pragma omp critical
    if (own.norm > longest.norm || (own.norm == longest.norm && own.first < longest.first))
      longest = own;
  }
  longest.norm = std::sqrt(longest.norm);
  return longest;
}

// No element's sum of |a b| exceeds the product of the longest row and the longest column.
// Roundings of mixed sign grow as the root of k. Where terms share a sign they may all lean one
// way and grow as k, so the sum for that row and column adds its share.
template <class T>
double float_tolerance(const kp::Problem& problem) {
  using Limits = std::numeric_limits<kp::Compute<T>>;
  constexpr double roundoff = Limits::epsilon() / 2;
  const Operands<T> product = operands_of<T>(problem);
  const Line<T> row = longest_line<T>(problem.input(0), product.k, product.a.column);
  const Line<T> column = longest_line<T>(problem.input(1), product.k, product.b.row);
  Exact<T> sum = 0;
  for (Int64 i = 0; i < product.k; ++i) sum += row[i] * column[i];

  const auto k = static_cast<double>(product.k);
  const double operand_rounding = precision_of(problem) == Precision::tf32 ? 0x1p-10 : 0;
  const Exact<T> of_product =
      ((4 + std::sqrt(k)) * roundoff + operand_rounding) * row.norm * column.norm +
      k / 2 * roundoff * std::abs(sum) + k * Limits::denorm_min();
  const double c = problem.input_count() > 2 ? kp::largest_magnitude(problem.input(2)) : 0;
  return static_cast<double>(std::abs(product.alpha) * of_product +
                             2 * roundoff * std::abs(product.beta) * c);
}

}  // namespace

double tolerance(const kp::Problem& problem) {
  if (product_of(problem).elements() == 0) return 0;
  return kp::visit(problem.input(0).dtype, [&]<class T>(T) {
    if constexpr (kp::is_integer<T>) {
      return 0.0;
    } else {
      return float_tolerance<T>(problem);
    }
  });
}

// The corners come first, since tiles go wrong at edges; then a seeded scatter.
void spot_check(const kp::Problem& problem, kp::Spots& spots) {
  kp::visit(problem.input(0).dtype, [&]<class T>(T) {
    constexpr Int64 affordable_terms = 1 << 24;
    const Operands<T> product = operands_of<T>(problem);
    const Int64 size = product.elements();
    const std::array corners{size - 1, Int64{0}, product.n - 1, size - product.n};
    const Int64 count = std::min({size, static_cast<Int64>(spots.capacity()),
                                  1 + affordable_terms / std::max<Int64>(product.k, 1)});
    std::uint64_t state = spots.seed();
    std::vector<Int64> indices(count);
    for (Int64 i = 0; i < count; ++i) {
      state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's generator
      indices[i] = i < std::ssize(corners) ? corners[i] : static_cast<Int64>(state >> 16U) % size;
      if (count == size) indices[i] = i;
    }
    std::vector<T> values(count);
#pragma omp parallel for if (count * product.k > 1 << 18)
    for (Int64 i = 0; i < count; ++i) values[i] = exact_element(product, indices[i]);
    for (Int64 i = 0; i < count; ++i) spots.add(indices[i], values[i]);
  });
}

}  // namespace matmul
