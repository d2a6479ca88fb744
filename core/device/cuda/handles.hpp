// Checked CUDA calls and owned CUDA handles.
#pragma once

#include <cuda_runtime.h>

#include <memory>

#include "base/error.hpp"

namespace kp::host::cuda {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that the next launch is not blamed
  const bool kernel_fault = status >= cudaErrorIllegalAddress && status <= cudaErrorLaunchFailure;
  fail(std::string(doing) + ": " + cudaGetErrorString(status),
       kernel_fault ? "--device emulator or compute-sanitizer can show the faulty line" : "");
}

/// Owns what `create` makes: `own<cudaEvent_t>(create, cudaEventDestroy, "making an event")`.
template <class Handle, class Create>
std::shared_ptr<std::remove_pointer_t<Handle>> own(Create create, cudaError_t (*destroy)(Handle),
                                                   const char* doing) {
  Handle handle = nullptr;
  check(create(&handle), doing);
  return {handle, destroy};
}

using Stream = std::shared_ptr<CUstream_st>;

inline Stream make_stream() {
  return own<cudaStream_t>(
      [](cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking); },
      cudaStreamDestroy, "making a stream");
}

}  // namespace kp::host::cuda
