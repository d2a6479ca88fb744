// A step, reduced to sizes and strides. It serves the host compiler, nvcc and NVRTC alike.
#pragma once

#include <kernelpipe/scalar.hpp>

namespace matmul {

using kp::Int64;

inline constexpr int most_batch_axes = 6;

/// In elements. A transpose swaps `row` and `column`, and a broadcast axis has stride 0.
struct Strides {
  Int64 row = 0;
  Int64 column = 0;
  Int64 batch[most_batch_axes]{};

  /// Of a factor, one of whose strides is 1: the other.
  Int64 pitch() const { return row > column ? row : column; }
};

/// `batches` products of an m x k by a k x n matrix. A vector counts as one row or one column.
struct Product {
  Int64 m = 1;
  Int64 n = 1;
  Int64 k = 1;
  Int64 batches = 1;
  int batch_axes = 0;  ///< innermost first, with neighbours merged wherever strides allow
  Int64 batch_extents[most_batch_axes]{};
  Strides a{};
  Strides b{};
  Strides c{};

  /// Where an operand's matrix for one batch starts.
  KP_HOST_DEVICE Int64 offset(const Strides& strides, Int64 batch) const {
    Int64 start = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1  // 64-bit divisions are long, and several batch axes are rare
#endif
    for (int axis = 0; axis + 1 < batch_axes; ++axis) {
      start += batch % batch_extents[axis] * strides.batch[axis];
      batch /= batch_extents[axis];
    }
    return batch_axes > 0 ? start + batch * strides.batch[batch_axes - 1] : 0;
  }

  KP_HOST_DEVICE Int64 elements() const { return batches * m * n; }
  KP_HOST_DEVICE double terms() const {
    return static_cast<double>(elements()) * static_cast<double>(k);
  }
};

template <class T>
struct Matrix {
  const T* data;
  Int64 row_stride;
  Int64 column_stride;

  template <class As = kp::Compute<T>>
  KP_HOST_DEVICE As at(Int64 row, Int64 column) const {
    return kp::cast<As>(data[row * row_stride + column * column_stride]);
  }
};

/// A product with its memory: all that a kernel needs, passed by value.
template <class T>
struct Operands : Product {
  const T* a_data = nullptr;
  const T* b_data = nullptr;
  const T* c_data = nullptr;  ///< null without c
  T* out = nullptr;
  kp::Compute<T> alpha = 1;
  kp::Compute<T> beta = 1;

  KP_HOST_DEVICE Matrix<T> a_of(Int64 batch) const { return matrix(a_data, a, batch); }
  KP_HOST_DEVICE Matrix<T> b_of(Int64 batch) const { return matrix(b_data, b, batch); }
  KP_HOST_DEVICE Matrix<T> c_of(Int64 batch) const { return matrix(c_data, c, batch); }

  /// alpha * sum + beta * c, in the output's dtype.
  template <class Sum>
  KP_HOST_DEVICE T finish(Sum sum, const Matrix<T>& addend, Int64 row, Int64 column) const {
    sum *= alpha;
    if (c_data != nullptr) sum += beta * addend.template at<Sum>(row, column);
    return kp::cast<T>(sum);
  }

  KP_HOST_DEVICE void store(kp::Compute<T> sum, Int64 batch, Int64 row, Int64 column) const {
    out[(batch * m + row) * n + column] = finish(sum, c_of(batch), row, column);
  }

private:
  KP_HOST_DEVICE Matrix<T> matrix(const T* data, const Strides& strides, Int64 batch) const {
    return {data == nullptr ? data : data + offset(strides, batch), strides.row, strides.column};
  }
};

}  // namespace matmul
