#include "openblas.hpp"

#include <algorithm>
#include <climits>
#include <kernelpipe/advice.hpp>
#include <kernelpipe/library.hpp>

namespace matmul {
namespace {

// CBLAS's interface, which is standard; declaring it here spares the build a header.
enum Cblas : int { row_major = 101, as_stored = 111, transposed = 112 };
template <class T>
using Gemm = void(Cblas layout, Cblas a_form, Cblas b_form, int m, int n, int k, T alpha,
                  const T* a, int a_pitch, const T* b, int b_pitch, T beta, T* c, int c_pitch);

std::optional<kp::Library> load() {
  try {
    return kp::Library("libopenblas.so.0");
  } catch (const std::runtime_error& error) {
    kp::note(std::string("matmul uses its own, slower loops on the CPU: ") + error.what());
    return std::nullopt;
  }
}

const std::optional<kp::Library>& library() {
  static const std::optional<kp::Library> loaded = load();
  return loaded;
}

Cblas form(const Strides& strides) { return strides.column == 1 ? as_stored : transposed; }

}  // namespace

bool suits_openblas(const Product& product) {
  const double terms = static_cast<double>(product.m * product.n) * static_cast<double>(product.k);
  return terms >= 0x1p18 && terms * static_cast<double>(product.batches) >= 0x1p25 &&
         std::max({product.m, product.n, product.k}) <= INT_MAX;
}

template <class T>
bool multiply_with_openblas(const Operands<T>& product) {
  if (!library()) return false;
  auto* const gemm = library()->function<Gemm<T>>(sizeof(T) == 4 ? "cblas_sgemm" : "cblas_dgemm");
  for (Int64 batch = 0; batch < product.batches; ++batch) {
    gemm(row_major, form(product.a), form(product.b), product.m, product.n, product.k, 1,
         product.a_of(batch).data, product.a.pitch(), product.b_of(batch).data, product.b.pitch(),
         0, product.out + batch * product.m * product.n, product.n);
  }
  return true;
}

template bool multiply_with_openblas(const Operands<float>&);
template bool multiply_with_openblas(const Operands<double>&);

}  // namespace matmul
