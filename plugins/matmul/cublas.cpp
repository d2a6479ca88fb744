// The vendor's matmul, as a baseline.
#include <kernelpipe/cublas.hpp>

#include "tuned/launchers.hpp"
#include "vendor.hpp"

namespace matmul {
namespace {

// Only the A100 and Hopper have tensor cores that beat their FMA units at float64.
double tensor_core_cost(const kp::Problem& problem) {
  const std::size_t bytes = kp::size_of(problem.input(0).dtype);
  const int architecture = problem.device().compute_capability;
  if (bytes == 8) return architecture == 80 || architecture == 90 ? 16 : 0;
  return bytes == 2 ? 1 : precision_of(problem) == Precision::tf32 ? 2 : 0;
}

kp::Support supports(const kp::Problem& problem) {
  const kp::DType dtype = problem.input(0).dtype;
  if (!kp::is_float(dtype)) throw kp::Refusal("cuBLAS has no matmul for " + kp::to_string(dtype));
  return {.priority = prefers_cublas(problem) ? 50 : 5,
          .tensor_core_cost = tensor_core_cost(problem)};
}

template <class T>
constexpr cudaDataType data_type = std::is_same_v<T, float>      ? CUDA_R_32F
                                   : std::is_same_v<T, double>   ? CUDA_R_64F
                                   : std::is_same_v<T, kp::Half> ? CUDA_R_16F
                                                                 : CUDA_R_16BF;

cublasComputeType_t compute_type(const kp::Problem& problem) {
  if (problem.input(0).dtype == kp::DType::float64) return CUBLAS_COMPUTE_64F;
  if (precision_of(problem) == Precision::tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  // Otherwise NVIDIA_TF32_OVERRIDE or CUBLAS_EMULATE_SINGLE_PRECISION could change the arithmetic.
  return problem.input(0).dtype == kp::DType::float32 ? CUBLAS_COMPUTE_32F_PEDANTIC
                                                      : CUBLAS_COMPUTE_32F;
}

cublasOperation_t form(const Strides& strides) {
  return strides.column == 1 ? CUBLAS_OP_N : CUBLAS_OP_T;
}

template <class T>
void multiply(const kp::Call& call, const kp::Cublas& cublas) {
  const Operands<T> product = operands_of<T>(call);
  if (product.k == 0) return launch_addend(call, product.beta);

  const std::size_t kept = bytes_for_sums(call);
  const bool apart = kept > 0;
  const kp::Compute<T> alpha = apart ? 1 : product.alpha;
  kp::Compute<T> beta = 0;
  if (product.c_data != nullptr && !apart) {
    // cuBLAS adds to what the output holds, so c is broadcast into it first. It would not read c
    // under a beta of zero, and so miss a NaN there; that beta is applied beforehand.
    launch_addend(call, product.beta == 0 ? 0 : 1);
    beta = product.beta == 0 ? 1 : product.beta;
  }
  std::byte* const out = apart ? call.workspace() : call.out<std::byte>();
  const Int64 out_bytes = apart ? sizeof(float) : sizeof(T);

  // cuBLAS is column-major, so it computes (a b)' = b' a'. A call covers one batch axis.
  auto* const gemm = KP_FUNCTION(kp::Cublas::library(), cublasGemmStridedBatchedEx_64);
  const Int64 run = product.batch_axes > 0 ? product.batch_extents[0] : 1;
  const Int64 area = product.m * product.n;
  for (Int64 batch = 0; batch < product.batches; batch += run) {
    kp::Cublas::check(gemm(cublas.bind(call, kept), form(product.b), form(product.a), product.n,
                           product.m, product.k, &alpha, product.b_of(batch).data, data_type<T>,
                           product.b.pitch(), product.b.batch[0], product.a_of(batch).data,
                           data_type<T>, product.a.pitch(), product.a.batch[0], &beta,
                           out + batch * area * out_bytes, apart ? CUDA_R_32F : data_type<T>,
                           product.n, area, run, compute_type(call), CUBLAS_GEMM_DEFAULT));
  }
  if (apart) launch_finish(call, out);
}

kp::Launcher prepare(const kp::Problem& problem) {
  if (problem.device().ordinal < 0) return [](const kp::Call&) {};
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
  return bytes_for_sums(problem) + std::min(std::size_t{32} << 20U, problem.workspace_limit());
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
