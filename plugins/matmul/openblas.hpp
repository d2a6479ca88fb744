// Large float32 and float64 products on the CPU. OpenBLAS starts threads and maps buffers as it
// loads, so it is loaded only for a product that repays that.
#pragma once

#include "product.hpp"

namespace matmul {

/// Whether the product is large enough, and within OpenBLAS's 32-bit sizes.
bool suits_openblas(const Product& product);

/// Writes a @ b alone to the output. False, having written nothing, if the library is not
/// installed.
template <class T>
bool multiply_with_openblas(const Operands<T>& product);

}  // namespace matmul
