// The runtime's errors, with CUDA's numbers.
#pragma once

#define KP_ERRORS(entry)                                                                        \
  entry(cudaSuccess, 0, "no error") entry(cudaErrorInvalidValue, 1, "invalid argument") entry(  \
      cudaErrorMemoryAllocation, 2, "out of memory")                                            \
      entry(cudaErrorInitializationError, 3, "initialization error") entry(                     \
          cudaErrorInvalidConfiguration, 9, "invalid configuration argument")                   \
          entry(cudaErrorInvalidDevicePointer, 17, "invalid device pointer") entry(             \
              cudaErrorInsufficientDriver, 35, "the driver is too old")                         \
              entry(cudaErrorNoDevice, 100, "no CUDA-capable device is detected") entry(        \
                  cudaErrorInvalidDevice, 101, "invalid device ordinal")                        \
                  entry(cudaErrorNotReady, 600, "device not ready") entry(                      \
                      cudaErrorIllegalAddress, 700, "an illegal memory access was encountered") \
                      entry(cudaErrorAssert, 710, "device-side assert triggered")               \
                          entry(cudaErrorMisalignedAddress, 716, "misaligned address")          \
                              entry(cudaErrorLaunchFailure, 719, "unspecified launch failure")  \
                                  entry(cudaErrorNotSupported, 801, "operation not supported")  \
                                      entry(cudaErrorUnknown, 999, "unknown error")
#define KP_ENUMERATOR(name, number, text) name = (number),
#define KP_NAME(name, number, text) \
  if (error == (name)) return #name;
#define KP_TEXT(name, number, text) \
  if (error == (name)) return text;

enum cudaError { KP_ERRORS(KP_ENUMERATOR) };
using cudaError_t = cudaError;

inline const char* cudaGetErrorName(cudaError_t error) {
  KP_ERRORS(KP_NAME)
  return "unrecognized error code";
}

inline const char* cudaGetErrorString(cudaError_t error) {
  KP_ERRORS(KP_TEXT)
  return "unrecognized error code";
}

#undef KP_ERRORS
#undef KP_ENUMERATOR
#undef KP_NAME
#undef KP_TEXT

namespace kp::emulator {

// Unlike a GPU's, no error sticks, so that a program can go on to its next fault.
inline thread_local cudaError_t last_error = cudaSuccess;
inline thread_local cudaError_t kernel_error = cudaSuccess;  ///< shows when the host next waits

inline cudaError_t noted(cudaError_t error) {
  return error != cudaSuccess ? last_error = error : error;
}
inline cudaError_t valid_if(bool holds) {
  return noted(holds ? cudaSuccess : cudaErrorInvalidValue);
}

inline cudaError_t take(cudaError_t& kept) {
  const cudaError_t error = kept;
  kept = cudaSuccess;
  return error;
}

inline cudaError_t wait() { return noted(take(kernel_error)); }

/// For the many calls that only give a value.
template <class T, class Value>
cudaError_t give(T* where, Value value) {
  if (where != nullptr) *where = static_cast<T>(value);
  return valid_if(where != nullptr);
}

}  // namespace kp::emulator

inline cudaError_t cudaGetLastError() { return kp::emulator::take(kp::emulator::last_error); }
inline cudaError_t cudaPeekAtLastError() { return kp::emulator::last_error; }
