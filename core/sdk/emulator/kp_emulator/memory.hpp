// The runtime's memory. The emulator keeps the allocations, and checks each call against them.
#pragma once

#include <string.h>  // NOLINT(modernize-deprecated-headers): CUDA's header declares these globally

#include <kp_emulator/hooks.hpp>
#include <kp_emulator/streams.hpp>

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum cudaMemLocationType { cudaMemLocationTypeDevice = 1, cudaMemLocationTypeHost };
struct cudaMemLocation {
  cudaMemLocationType type;
  int id;
};

#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4
#define cudaCpuDeviceId (-1)

namespace kp::emulator {

template <class T>
KP_INLINE cudaError_t allocate_to(T** pointer, size_t bytes, int side) {
  void* const memory = bytes > 0 ? allocate(bytes, side) : nullptr;
  if (bytes > 0 && memory == nullptr) return noted(cudaErrorMemoryAllocation);
  return give(pointer, memory);
}

KP_INLINE cudaError_t act(int action, int side, const void* address, size_t bytes,
                          const char* caller) {
  return valid_if(use_memory(action, side, address, bytes, caller));
}

KP_INLINE bool copy(void* to, const void* from, size_t bytes, int to_side, int from_side,
                    const char* caller) {
  return bytes == 0 || (use_memory(KP_MEMORY_READ, from_side, from, bytes, caller) &&
                        use_memory(KP_MEMORY_WRITE, to_side, to, bytes, caller) &&
                        move_unchecked(to, from, bytes));
}

inline int target_of(cudaMemcpyKind kind) {
  return kind == cudaMemcpyDefault ? KP_MEMORY_BOTH : kind & 1;
}
inline int source_of(cudaMemcpyKind kind) {
  return kind == cudaMemcpyDefault ? KP_MEMORY_BOTH : kind >> 1;
}

/// A variable's place in device memory. From here on it has bounds.
template <class T>
KP_INLINE char* place_of(const T& symbol, size_t offset = 0) {
  void* const address = const_cast<void*>(static_cast<const volatile void*>(&symbol));
  use_memory(KP_MEMORY_EXPOSE, KP_MEMORY_DEVICE, address, sizeof(T), "a symbol");
  return static_cast<char*>(address) + offset;
}

}  // namespace kp::emulator

template <class T>
KP_INLINE cudaError_t cudaMalloc(T** pointer, size_t bytes) {
  return kp::emulator::allocate_to(pointer, bytes, KP_MEMORY_DEVICE);
}
template <class T>
KP_INLINE cudaError_t cudaMallocAsync(T** pointer, size_t bytes, cudaStream_t /*stream*/) {
  return cudaMalloc(pointer, bytes);
}
template <class T>
KP_INLINE cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t row_bytes, size_t rows) {
  *pitch = (row_bytes + 511) / 512 * 512;
  return cudaMalloc(pointer, *pitch * rows);
}
template <class T>
KP_INLINE cudaError_t cudaMallocManaged(T** pointer, size_t bytes, unsigned /*flags*/ = 0) {
  return kp::emulator::allocate_to(pointer, bytes, KP_MEMORY_BOTH);
}
template <class T>
KP_INLINE cudaError_t cudaMallocHost(T** pointer, size_t bytes, unsigned flags = 0) {
  return cudaMallocManaged(pointer, bytes, flags);
}
template <class T>
KP_INLINE cudaError_t cudaHostAlloc(T** pointer, size_t bytes, unsigned flags) {
  return cudaMallocManaged(pointer, bytes, flags);
}

KP_INLINE cudaError_t cudaFree(void* pointer) {
  return kp::emulator::act(KP_MEMORY_FREE, KP_MEMORY_DEVICE, pointer, 0, "cudaFree");
}
KP_INLINE cudaError_t cudaFreeAsync(void* pointer, cudaStream_t /*stream*/) {
  return cudaFree(pointer);
}
KP_INLINE cudaError_t cudaFreeHost(void* pointer) {
  return kp::emulator::act(KP_MEMORY_FREE, KP_MEMORY_HOST, pointer, 0, "cudaFreeHost");
}
KP_INLINE cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  return kp::emulator::act(KP_MEMORY_EXPOSE, KP_MEMORY_BOTH, pointer, bytes, "cudaHostRegister");
}
KP_INLINE cudaError_t cudaHostUnregister(void* pointer) {
  return kp::emulator::act(KP_MEMORY_WITHDRAW, KP_MEMORY_BOTH, pointer, 0, "cudaHostUnregister");
}
template <class T>
cudaError_t cudaHostGetDevicePointer(T** on_device, void* on_host, unsigned /*flags*/) {
  return kp::emulator::give(on_device, on_host);
}

// Managed memory has one place here, so these hints do nothing.
inline cudaError_t cudaMemPrefetchAsync(const void*, size_t, int /*device*/,
                                        cudaStream_t = nullptr) {
  return cudaSuccess;
}
inline cudaError_t cudaMemPrefetchAsync(const void*, size_t, cudaMemLocation, unsigned,
                                        cudaStream_t = nullptr) {
  return cudaSuccess;
}
enum cudaMemoryAdvise {
  cudaMemAdviseSetReadMostly = 1,
  cudaMemAdviseUnsetReadMostly,
  cudaMemAdviseSetPreferredLocation,
  cudaMemAdviseUnsetPreferredLocation,
  cudaMemAdviseSetAccessedBy,
  cudaMemAdviseUnsetAccessedBy
};
template <class Place>
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, Place) {
  return cudaSuccess;
}
inline cudaError_t cudaStreamAttachMemAsync(cudaStream_t, const void*, size_t = 0, unsigned = 0) {
  return cudaSuccess;
}

KP_INLINE cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                      cudaStream_t /*stream*/ = nullptr) {
  using namespace kp::emulator;
  return valid_if(copy(to, from, bytes, target_of(kind), source_of(kind), "cudaMemcpy"));
}
KP_INLINE cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind);
  return error != cudaSuccess ? error : kp::emulator::wait();
}
KP_INLINE cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from,
                                        size_t from_pitch, size_t row_bytes, size_t rows,
                                        cudaMemcpyKind kind, cudaStream_t /*stream*/ = nullptr) {
  cudaError_t error = kp::emulator::valid_if(row_bytes <= to_pitch && row_bytes <= from_pitch);
  for (size_t row = 0; row < rows && error == cudaSuccess; ++row)
    error = cudaMemcpyAsync(static_cast<char*>(to) + row * to_pitch,
                            static_cast<const char*>(from) + row * from_pitch, row_bytes, kind);
  return error;
}
KP_INLINE cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                   size_t row_bytes, size_t rows, cudaMemcpyKind kind) {
  return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows, kind);
}

KP_INLINE cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes,
                                      cudaStream_t /*stream*/ = nullptr) {
  using namespace kp::emulator;
  return valid_if(bytes == 0 ||
                  (use_memory(KP_MEMORY_WRITE, KP_MEMORY_DEVICE, to, bytes, "cudaMemset") &&
                   fill_unchecked(to, byte, bytes)));
}
KP_INLINE cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  return cudaMemsetAsync(to, byte, bytes);
}
KP_INLINE cudaError_t cudaMemset2D(void* to, size_t pitch, int byte, size_t row_bytes,
                                   size_t rows) {
  cudaError_t error = kp::emulator::valid_if(row_bytes <= pitch);
  for (size_t row = 0; row < rows && error == cudaSuccess; ++row)
    error = cudaMemset(static_cast<char*>(to) + row * pitch, byte, row_bytes);
  return error;
}

template <class T>
KP_INLINE cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* from, size_t bytes,
                                              size_t offset = 0,
                                              cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                              cudaStream_t /*stream*/ = nullptr) {
  using namespace kp::emulator;
  return valid_if(copy(place_of(symbol, offset), from, bytes, KP_MEMORY_DEVICE, source_of(kind),
                       "cudaMemcpyToSymbol"));
}
template <class T>
KP_INLINE cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, size_t bytes,
                                         size_t offset = 0,
                                         cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind);
}
template <class T>
KP_INLINE cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, size_t bytes,
                                                size_t offset = 0,
                                                cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                                cudaStream_t /*stream*/ = nullptr) {
  using namespace kp::emulator;
  return valid_if(copy(to, place_of(symbol, offset), bytes, target_of(kind), KP_MEMORY_DEVICE,
                       "cudaMemcpyFromSymbol"));
}
template <class T>
KP_INLINE cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t bytes,
                                           size_t offset = 0,
                                           cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind);
}
template <class T>
KP_INLINE cudaError_t cudaGetSymbolAddress(void** pointer, const T& symbol) {
  using namespace kp::emulator;
  use_memory(KP_MEMORY_EXPOSE, KP_MEMORY_BOTH, place_of(symbol), sizeof(T), "a symbol");
  return give(pointer, const_cast<void*>(static_cast<const volatile void*>(&symbol)));
}
template <class T>
cudaError_t cudaGetSymbolSize(size_t* bytes, const T& /*symbol*/) {
  return kp::emulator::give(bytes, sizeof(T));
}
