// Streams and events. Every call finishes before it returns, so there is nothing to wait for.
#pragma once

#include <time.h>  // NOLINT(modernize-deprecated-headers): CUDA's header declares these globally

#include <kp_emulator/errors.hpp>

struct CUstream_st {};
struct CUevent_st {
  double milliseconds = -1;
};
using cudaStream_t = CUstream_st*;
using cudaEvent_t = CUevent_st*;
using cudaStreamCallback_t = void (*)(cudaStream_t, cudaError_t, void*);
using cudaHostFn_t = void (*)(void*);

#define cudaStreamLegacy (static_cast<cudaStream_t>(nullptr))
#define cudaStreamPerThread (static_cast<cudaStream_t>(nullptr))
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  static CUstream_st streams[1024];
  static unsigned count = 0;
  return kp::emulator::give(stream, &streams[count++ % 1024]);
}
inline cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags,
                                                int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}
inline cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return kp::emulator::wait(); }
inline cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) { return kp::emulator::wait(); }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned /*flags*/ = 0) {
  return cudaSuccess;
}
inline cudaError_t cudaDeviceSynchronize() { return kp::emulator::wait(); }
inline cudaError_t cudaThreadSynchronize() { return kp::emulator::wait(); }

inline cudaError_t cudaLaunchHostFunc(cudaStream_t /*stream*/, cudaHostFn_t function, void* data) {
  function(data);
  return cudaSuccess;
}
inline cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                         void* data, unsigned /*flags*/) {
  callback(stream, kp::emulator::kernel_error, data);
  return cudaSuccess;
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned /*flags*/ = 0) {
  return kp::emulator::give(event, new CUevent_st);
}
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreate(event, flags);
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/ = nullptr) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return kp::emulator::give(event, CUevent_st{1e3 * now.tv_sec + 1e-6 * now.tv_nsec});
}
inline cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return kp::emulator::wait(); }
inline cudaError_t cudaEventQuery(cudaEvent_t /*event*/) { return kp::emulator::wait(); }
inline cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (start == nullptr || end == nullptr || start->milliseconds < 0 || end->milliseconds < 0)
    return kp::emulator::valid_if(false);
  return kp::emulator::give(milliseconds, end->milliseconds - start->milliseconds);
}

inline cudaError_t cudaProfilerStart() { return cudaSuccess; }
inline cudaError_t cudaProfilerStop() { return cudaSuccess; }

/// The device's clock is the host's, which ticks a million times a second.
inline long long clock64() { return clock(); }
