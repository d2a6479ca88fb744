// cuBLAS for baselines, loaded only when a step asks for it.
#pragma once

#include <cublas_v2.h>

#include <kernelpipe/cuda.hpp>
#include <kernelpipe/library.hpp>
#include <memory>

namespace kp {

/// A handle, made in prepare and shared by the launcher's copies.
class Cublas {
public:
  static const Library& library() {
    static const Library loaded("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR));
    return loaded;
  }

  static void check(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw std::runtime_error(std::string("cuBLAS: ") +
                             KP_FUNCTION(library(), cublasGetStatusString)(status));
  }

  explicit Cublas(cublasPointerMode_t scalars) {
    cublasHandle_t handle = nullptr;
    check(KP_FUNCTION(library(), cublasCreate_v2)(&handle));
    handle_.reset(handle, KP_FUNCTION(library(), cublasDestroy_v2));
    check(KP_FUNCTION(library(), cublasSetPointerMode_v2)(handle, scalars));
  }

  /// The handle, on the call's stream and workspace, so that cuBLAS allocates nothing. The
  /// workspace's first `kept` bytes, a multiple of 256, stay the caller's.
  cublasHandle_t bind(const Call& call, std::size_t kept = 0) const {
    check(set_stream_(handle_.get(), stream_of(call)));
    check(set_workspace_(handle_.get(), call.workspace() + kept, call.workspace_bytes() - kept));
    return handle_.get();
  }

private:
  std::shared_ptr<cublasContext> handle_;
  decltype(&cublasSetStream_v2) set_stream_ = KP_FUNCTION(library(), cublasSetStream_v2);
  decltype(&cublasSetWorkspace_v2) set_workspace_ = KP_FUNCTION(library(), cublasSetWorkspace_v2);
};

}  // namespace kp
