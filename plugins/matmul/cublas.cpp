// The vendor's matmul, as a baseline.
#include <kernelpipe/cublas.hpp>

#include "tuned/launchers.hpp"

namespace matmul {
namespace {

// Follows the measurements in docs/matmul.md. Products too small to repay loading cuBLAS, and
// those where the two are level, stay with `tuned`.
bool beats_tuned(const kp::Problem& problem) {
  const Product product = product_of(problem);
  const kp::DType dtype = problem.input(0).dtype;
  const Precision precision = precision_of(problem);
  const auto bytes = static_cast<Int64>(kp::size_of(dtype));
  const Int64 narrow = std::min(product.m, product.n);
  const double terms = static_cast<double>(product.m * product.n) * static_cast<double>(product.k);
  if (terms * static_cast<double>(product.batches) < 0x1p24 || terms < 0x1p18) return false;
  // Only on Hopper does `tuned` use the tensor cores.
  if (problem.device().compute_capability != 90) return bytes == 2 || precision == Precision::tf32;

  // cuBLAS needs an extra pass for c, and slows down on rows of odd length.
  const bool is_aligned = (product.a.pitch() | product.b.pitch() | product.n) * bytes % 16 == 0;
  if (problem.input_count() > 2 || !is_aligned || (narrow == 1 && bytes > 2)) return false;
  if (bytes != 4) return narrow < 4096 || (bytes == 8 && product.k < 128);
  if (precision == Precision::strict) return true;
  if (precision == Precision::tf32) return narrow <= 2048;
  if (plan_for(problem).in_float64) return narrow > 32 && product.k <= 8192;
  return narrow > 32 && terms * static_cast<double>(product.batches) <= 0x1p27;
}

kp::Support supports(const kp::Problem& problem) {
  const kp::DType dtype = problem.input(0).dtype;
  if (!kp::is_float(dtype)) throw kp::Refusal("cuBLAS has no matmul for " + kp::to_string(dtype));
  const bool tensor_cores = kp::size_of(dtype) == 2 || precision_of(problem) == Precision::tf32;
  return {.priority = beats_tuned(problem) ? 50 : 5,
          .tensor_core_cost = tensor_cores ? kp::size_of(dtype) / 2.0 : 0};
}

template <class T>
constexpr cudaDataType data_type = std::is_same_v<T, float>      ? CUDA_R_32F
                                   : std::is_same_v<T, double>   ? CUDA_R_64F
                                   : std::is_same_v<T, kp::Half> ? CUDA_R_16F
                                                                 : CUDA_R_16BF;

cublasComputeType_t compute_type(const kp::Problem& problem) {
  if (problem.input(0).dtype == kp::DType::float64) return CUBLAS_COMPUTE_64F;
  return precision_of(problem) == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                  : CUBLAS_COMPUTE_32F;
}

cublasOperation_t form(const Strides& strides) {
  return strides.column == 1 ? CUBLAS_OP_N : CUBLAS_OP_T;
}

template <class T>
void multiply(const kp::Call& call, const kp::Cublas& cublas) {
  const Operands<T> product = operands_of<T>(call);
  if (product.k == 0) return launch_addend(call, product.beta);

  // cuBLAS adds to what the output holds, so c is broadcast into it first. It would not read c
  // under a beta of zero, and so miss a NaN there; that beta is applied beforehand.
  kp::Compute<T> beta = 0;
  if (product.c_data != nullptr) {
    launch_addend(call, product.beta == 0 ? 0 : 1);
    beta = product.beta == 0 ? 1 : product.beta;
  }

  // cuBLAS is column-major, so it computes (a b)' = b' a'. A call covers one batch axis.
  auto* const gemm = KP_FUNCTION(kp::Cublas::library(), cublasGemmStridedBatchedEx_64);
  const Int64 run = product.batch_axes > 0 ? product.batch_extents[0] : 1;
  const Int64 area = product.m * product.n;
  for (Int64 batch = 0; batch < product.batches; batch += run) {
    kp::Cublas::check(gemm(cublas.bind(call), form(product.b), form(product.a), product.n,
                           product.m, product.k, &product.alpha, product.b_of(batch).data,
                           data_type<T>, product.b.pitch(), product.b.batch[0],
                           product.a_of(batch).data, data_type<T>, product.a.pitch(),
                           product.a.batch[0], &beta, product.out + batch * area, data_type<T>,
                           product.n, area, run, compute_type(call), CUBLAS_GEMM_DEFAULT));
  }
}

kp::Launcher prepare(const kp::Problem&) {
  const kp::Cublas cublas(CUBLAS_POINTER_MODE_HOST);
  auto* const set_math_mode = KP_FUNCTION(kp::Cublas::library(), cublasSetMathMode);
  return [=](const kp::Call& call) {
    // 16-bit sums must stay in float32 even where cuBLAS slices k.
    kp::Cublas::check(
        set_math_mode(cublas.bind(call), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    kp::visit(call.input(0).dtype, [&]<class T>(T) {
      if constexpr (!kp::is_integer<T>) multiply<T>(call, cublas);
    });
  };
}

// What cuBLAS recommends for Hopper.
std::size_t workspace(const kp::Problem& problem) {
  return std::min(std::size_t{32} << 20U, problem.workspace_limit());
}

const kp::Implementation baseline({
    .operation = "matmul",
    .name = "cublas",
    .summary = "the vendor's, as the baseline",
    .device = kp::gpu,
    .flags = kp::capturable | kp::repeatable,
    .supports = supports,
    .workspace = workspace,
    .prepare = prepare,
});

}  // namespace
}  // namespace matmul
