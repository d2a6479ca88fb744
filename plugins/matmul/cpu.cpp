// OpenBLAS for large float32 and float64 products, and cache-sized tiles for everything else.
// A tile is summed by one thread, however many there are; the bits from OpenBLAS depend on that.
#include <algorithm>
#include <type_traits>

#include "openblas.hpp"
#include "tiles.hpp"

// The processor's widest vectors are chosen at run time. Clang cannot do that for templates.
#if defined(__x86_64__) && !defined(__clang__)
#define FOR_EACH_VECTOR_WIDTH __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_VECTOR_WIDTH
#endif

namespace matmul {
namespace {

constexpr int side = 64;
constexpr int strip = 4;  // rows of sums that share each load from b
constexpr Int64 narrow = 4;

template <class Sum>
using Block = Sum[side][side];

bool repays_threads(const Product& product) {
  return static_cast<double>(product.elements()) * static_cast<double>(product.k + 1) > 0x1p18;
}

// Widens and untransposes, so that one inner loop serves every dtype and layout.
template <class T>
void pack(Block<kp::Compute<T>>& block, const Matrix<T>& matrix, Int64 row, Int64 column, int rows,
          int columns) {
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) block[i][j] = matrix.at(row + i, column + j);
  }
}

template <class Sum>
FOR_EACH_VECTOR_WIDTH void accumulate(Block<Sum>& sums, const Block<Sum>& a, const Block<Sum>& b,
                                      int rows, int depth) {
  for (int row = 0; row < rows; row += strip) {
    for (int i = 0; i < depth; ++i) {
      const Sum factors[strip] = {a[row][i], a[row + 1][i], a[row + 2][i], a[row + 3][i]};
#pragma omp simd
      for (int column = 0; column < side; ++column) {
#pragma GCC unroll 4
        for (int r = 0; r < strip; ++r) sums[row + r][column] += factors[r] * b[i][column];
      }
    }
  }
}

template <class T>
void multiply_tiles(const Operands<T>& product) {
  const Tiling tiling(product, side, side);
  const auto clipped = [](Int64 left) { return static_cast<int>(std::min<Int64>(side, left)); };
#pragma omp parallel if (repays_threads(product))
  {
    alignas(64) Block<kp::Compute<T>> a{}, b{}, sums{};
#pragma omp for
    for (Int64 index = 0; index < tiling.count(); ++index) {
      const Tile tile = tiling[index];
      const int rows = clipped(product.m - tile.row);
      const int columns = clipped(product.n - tile.column);
      for (int i = 0; i < rows; ++i) std::fill_n(sums[i], side, 0);
      for (Int64 start = 0; start < product.k; start += side) {
        const int depth = clipped(product.k - start);
        pack(a, product.a_of(tile.batch), tile.row, start, rows, depth);
        pack(b, product.b_of(tile.batch), start, tile.column, depth, columns);
        accumulate(sums, a, b, rows, depth);
      }
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < columns; ++j) {
          product.store(sums[i][j], tile.batch, tile.row + i, tile.column + j);
        }
      }
    }
  }
}

// Too few columns to fill a vector register: vectorise along k instead.
template <class T>
void multiply_narrow(const Operands<T>& product) {
#pragma omp parallel for if (repays_threads(product))
  for (Int64 line = 0; line < product.batches * product.m; ++line) {
    const Int64 batch = line / product.m;
    const Int64 row = line % product.m;
    const T* const a = product.a_of(batch).data + row * product.a.row;
    const Matrix<T> b = product.b_of(batch);
    for (Int64 column = 0; column < product.n; ++column) {
      kp::Compute<T> sum = 0;
#pragma omp simd reduction(+ : sum)
      for (Int64 i = 0; i < product.k; ++i) sum += kp::cast<kp::Compute<T>>(a[i]) * b.at(i, column);
      product.store(sum, batch, row, column);
    }
  }
}

// A pass of our own, because BLAS would let a zero alpha or beta hide a NaN.
template <class T>
void finish_in_place(const Operands<T>& product) {
  if (product.alpha == 1 && product.c_data == nullptr) return;
#pragma omp parallel for
  for (Int64 line = 0; line < product.batches * product.m; ++line) {
    const Matrix<T> c = product.c_of(line / product.m);
    T* const sums = product.out + line * product.n;
    for (Int64 column = 0; column < product.n; ++column) {
      sums[column] = product.finish(sums[column], c, line % product.m, column);
    }
  }
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const Operands<T> product = operands_of<T>(call);
    if (product.n <= narrow && product.a.column == 1) return multiply_narrow(product);
    if constexpr (std::is_floating_point_v<T>) {
      const auto whole = call.whole();
      if (call.config().empty() && suits_openblas(product_of(whole ? *whole : call)) &&
          multiply_with_openblas(product))
        return finish_in_place(product);
    }
    multiply_tiles(product);
  });
}

const kp::Implementation cpu({
    .operation = "matmul",
    .name = "cpu",
    .summary = "OpenBLAS for large float32 and float64 products; else threaded, vectorised tiles",
    .priority = 10,
    .flags = kp::repeatable | kp::concurrent | kp::unaligned,
    .configs = {"kernel=tiles"},
    .launch = launch,
});

}  // namespace
}  // namespace matmul
