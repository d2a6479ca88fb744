// The few calls of cuBLAS that programs check their kernels against. They work on copies, in
// float64.
#pragma once

#include <kp_emulator/halves.hpp>
#include <vector>

#define CUBLAS_API_H_

enum cublasStatus_t {
  CUBLAS_STATUS_SUCCESS,
  CUBLAS_STATUS_NOT_INITIALIZED,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR,
  CUBLAS_STATUS_NOT_SUPPORTED,
  CUBLAS_STATUS_LICENSE_ERROR
};
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };
enum cublasMath_t {
  CUBLAS_DEFAULT_MATH,
  CUBLAS_TENSOR_OP_MATH,
  CUBLAS_PEDANTIC_MATH,
  CUBLAS_TF32_TENSOR_OP_MATH
};
enum cublasGemmAlgo_t { CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 };
enum cudaDataType { CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF = 14 };
enum cublasComputeType_t {
  CUBLAS_COMPUTE_16F = 64,
  CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC,
  CUBLAS_COMPUTE_64F,
  CUBLAS_COMPUTE_32F_FAST_16F = 74,
  CUBLAS_COMPUTE_32F_FAST_16BF,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77
};
using cudaDataType_t = cudaDataType;

struct cublasContext {};
using cublasHandle_t = cublasContext*;
using cublasLtHandle_t = cublasContext*;

inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  static cublasContext context;
  *handle = &context;
  return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasDestroy(cublasHandle_t) { return CUBLAS_STATUS_SUCCESS; }
inline cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return cublasCreate(handle); }
inline cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }
inline cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) {
  return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) {
  return CUBLAS_STATUS_SUCCESS;
}
inline const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "success" : "an invalid argument";
}

namespace kp::emulator {

inline cublasStatus_t status_of(bool is_valid) {
  return is_valid ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

template <class Visitor>
void visit_element(cudaDataType type, const Visitor& visitor) {
  type == CUDA_R_32F   ? visitor(float{})
  : type == CUDA_R_64F ? visitor(double{})
  : type == CUDA_R_16F ? visitor(__half{})
                       : visitor(__nv_bfloat16{});
}

/// Matrices in device memory, with any strides in elements. A vector is one column.
struct Matrices {
  const void* data;
  cudaDataType type;
  long rows, columns, row_stride, column_stride;
  long count = 1, stride = 0;

  long element_bytes() const { return type == CUDA_R_32F ? 4 : type == CUDA_R_64F ? 8 : 2; }

  KP_INLINE bool is_valid(int action) const {
    if (rows < 0 || columns < 0 || count < 0 || row_stride < 0 || column_stride < 0) return false;
    const long last =
        (count - 1) * stride + (rows - 1) * row_stride + (columns - 1) * column_stride;
    return rows * columns * count == 0 ||
           use_memory(action, KP_MEMORY_DEVICE, data, (last + 1) * element_bytes(), "cuBLAS");
  }

  /// Between one matrix and a dense copy in row-major order.
  void move(long which, std::vector<double>& copy, bool is_store) const {
    copy.resize(rows * columns);
    visit_element(type, [&]<class T>(T value) {
      for (long i = 0; i < rows * columns; ++i) {
        T* const at = static_cast<T*>(const_cast<void*>(data)) + which * stride +
                      i / columns * row_stride + i % columns * column_stride;
        value = copy[i];
        is_store ? move_unchecked(at, &value, sizeof value)
                 : move_unchecked(&value, at, sizeof value);
        copy[i] = value;
      }
    });
  }
};

inline Matrices operand(const void* data, cudaDataType type, cublasOperation_t form, long rows,
                        long columns, long pitch, long count = 1, long stride = 0) {
  return {
      data,  type,  rows, columns, form == CUBLAS_OP_N ? 1 : pitch, form == CUBLAS_OP_N ? pitch : 1,
      count, stride};
}

__attribute__((no_sanitize("thread"))) inline void add_product(double* __restrict c,
                                                               const double* a, const double* b,
                                                               double alpha, long m, long n,
                                                               long k) {
  for (long i = 0; i < m * k; ++i) {
    for (long j = 0; j < n; ++j) c[i / k * n + j] += alpha * a[i] * b[i % k * n + j];
  }
}

inline void multiply(double alpha, const Matrices& a, const Matrices& b, double beta,
                     const Matrices& c) {
  std::vector<double> left, right, result;
  for (long i = 0; i < c.count; ++i) {
    a.move(i, left, false);
    b.move(i, right, false);
    c.move(i, result, false);
    for (double& value : result) value = beta == 0 ? 0 : beta * value;
    add_product(result.data(), left.data(), right.data(), alpha, c.rows, c.columns, a.columns);
    c.move(i, result, true);
  }
}

KP_INLINE cublasStatus_t gemm(double alpha, const Matrices& a, const Matrices& b, double beta,
                              const Matrices& c) {
  const bool is_valid =
      a.is_valid(KP_MEMORY_READ) && b.is_valid(KP_MEMORY_READ) && c.is_valid(KP_MEMORY_WRITE);
  if (is_valid) multiply(alpha, a, b, beta, c);
  return status_of(is_valid);
}

KP_INLINE bool load(const Matrices& vector, std::vector<double>& copy,
                    int action = KP_MEMORY_READ) {
  if (!vector.is_valid(action)) return false;
  vector.move(0, copy, false);
  return true;
}

KP_INLINE cublasStatus_t axpby(double alpha, const Matrices& x, double beta, const Matrices& y) {
  std::vector<double> from, to;
  if (!load(x, from) || !load(y, to, KP_MEMORY_WRITE)) return status_of(false);
  for (size_t i = 0; i < to.size(); ++i) to[i] = alpha * from[i] + (beta == 0 ? 0 : beta * to[i]);
  y.move(0, to, true);
  return status_of(true);
}

template <class T>
KP_INLINE cublasStatus_t dot(const Matrices& x, const Matrices& y, T* result) {
  std::vector<double> left, right;
  if (!load(x, left) || !load(y, right)) return status_of(false);
  double sum = 0;
  for (size_t i = 0; i < left.size(); ++i) sum += left[i] * right[i];
  *result = sum;
  return status_of(true);
}

}  // namespace kp::emulator

/// `compute` is a cublasComputeType_t, or as it once was, a cudaDataType.
KP_INLINE cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t, cublasOperation_t a_form, cublasOperation_t b_form, int m, int n, int k,
    const void* alpha, const void* a, cudaDataType a_type, int a_pitch, long long a_stride,
    const void* b, cudaDataType b_type, int b_pitch, long long b_stride, const void* beta, void* c,
    cudaDataType c_type, int c_pitch, long long c_stride, int count, int compute,
    cublasGemmAlgo_t) {
  using namespace kp::emulator;
  const auto scalar = [compute](const void* at) -> double {
    if (compute == CUBLAS_COMPUTE_64F || compute == CUDA_R_64F)
      return *static_cast<const double*>(at);
    if (compute == CUBLAS_COMPUTE_16F || compute == CUDA_R_16F)
      return *static_cast<const __half*>(at);
    return *static_cast<const float*>(at);
  };
  return gemm(scalar(alpha), operand(a, a_type, a_form, m, k, a_pitch, count, a_stride),
              operand(b, b_type, b_form, k, n, b_pitch, count, b_stride), scalar(beta),
              operand(c, c_type, CUBLAS_OP_N, m, n, c_pitch, count, c_stride));
}

KP_INLINE cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_form,
                                      cublasOperation_t b_form, int m, int n, int k,
                                      const void* alpha, const void* a, cudaDataType a_type,
                                      int a_pitch, const void* b, cudaDataType b_type, int b_pitch,
                                      const void* beta, void* c, cudaDataType c_type, int c_pitch,
                                      int compute, cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, a_form, b_form, m, n, k, alpha, a, a_type, a_pitch, 0,
                                    b, b_type, b_pitch, 0, beta, c, c_type, c_pitch, 0, 1, compute,
                                    algorithm);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KP_BLAS(X, T, type)                                                                        \
  KP_INLINE cublasStatus_t cublas##X##gemmStridedBatched(                                          \
      cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form, int m, int n,     \
      int k, const T* alpha, const T* a, int a_pitch, long long a_stride, const T* b, int b_pitch, \
      long long b_stride, const T* beta, T* c, int c_pitch, long long c_stride, int count) {       \
    return cublasGemmStridedBatchedEx(handle, a_form, b_form, m, n, k, alpha, a, type, a_pitch,    \
                                      a_stride, b, type, b_pitch, b_stride, beta, c, type,         \
                                      c_pitch, c_stride, count, type, CUBLAS_GEMM_DEFAULT);        \
  }                                                                                                \
  KP_INLINE cublasStatus_t cublas##X##gemm(cublasHandle_t handle, cublasOperation_t a_form,        \
                                           cublasOperation_t b_form, int m, int n, int k,          \
                                           const T* alpha, const T* a, int a_pitch, const T* b,    \
                                           int b_pitch, const T* beta, T* c, int c_pitch) {        \
    return cublas##X##gemmStridedBatched(handle, a_form, b_form, m, n, k, alpha, a, a_pitch, 0, b, \
                                         b_pitch, 0, beta, c, c_pitch, 0, 1);                      \
  }                                                                                                \
  KP_INLINE cublasStatus_t cublas##X##gemv(cublasHandle_t, cublasOperation_t form, int m, int n,   \
                                           const T* alpha, const T* a, int pitch, const T* x,      \
                                           int x_step, const T* beta, T* y, int y_step) {          \
    const int rows = form == CUBLAS_OP_N ? m : n, columns = m + n - rows;                          \
    return kp::emulator::gemm(*alpha, kp::emulator::operand(a, type, form, rows, columns, pitch),  \
                              {x, type, columns, 1, x_step, 0}, *beta,                             \
                              {y, type, rows, 1, y_step, 0});                                      \
  }                                                                                                \
  KP_INLINE cublasStatus_t cublas##X##axpy(cublasHandle_t, int n, const T* alpha, const T* x,      \
                                           int x_step, T* y, int y_step) {                         \
    return kp::emulator::axpby(*alpha, {x, type, n, 1, x_step, 0}, 1, {y, type, n, 1, y_step, 0}); \
  }                                                                                                \
  KP_INLINE cublasStatus_t cublas##X##scal(cublasHandle_t, int n, const T* alpha, T* x,            \
                                           int step) {                                             \
    return kp::emulator::axpby(*alpha, {x, type, n, 1, step, 0}, 0, {x, type, n, 1, step, 0});     \
  }                                                                                                \
  KP_INLINE cublasStatus_t cublas##X##dot(cublasHandle_t, int n, const T* x, int x_step,           \
                                          const T* y, int y_step, T* result) {                     \
    return kp::emulator::dot({x, type, n, 1, x_step, 0}, {y, type, n, 1, y_step, 0}, result);      \
  }
// NOLINTEND(bugprone-macro-parentheses)
KP_BLAS(S, float, CUDA_R_32F)
KP_BLAS(D, double, CUDA_R_64F)
KP_BLAS(H, __half, CUDA_R_16F)
#undef KP_BLAS

KP_INLINE cublasStatus_t cublasSetMatrix(int rows, int columns, int bytes, const void* from,
                                         int from_pitch, void* to, int to_pitch,
                                         cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  const size_t each = bytes;
  return kp::emulator::status_of(cudaMemcpy2D(to, each * to_pitch, from, each * from_pitch,
                                              each * rows, columns, kind) == cudaSuccess);
}
KP_INLINE cublasStatus_t cublasGetMatrix(int rows, int columns, int bytes, const void* from,
                                         int from_pitch, void* to, int to_pitch) {
  return cublasSetMatrix(rows, columns, bytes, from, from_pitch, to, to_pitch,
                         cudaMemcpyDeviceToHost);
}
KP_INLINE cublasStatus_t cublasSetVector(int n, int bytes, const void* from, int from_step,
                                         void* to, int to_step) {
  return cublasSetMatrix(1, n, bytes, from, from_step, to, to_step);
}
KP_INLINE cublasStatus_t cublasGetVector(int n, int bytes, const void* from, int from_step,
                                         void* to, int to_step) {
  return cublasGetMatrix(1, n, bytes, from, from_step, to, to_step);
}
