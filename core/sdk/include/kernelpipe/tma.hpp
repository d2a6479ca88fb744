// The Tensor Memory Accelerator (TMA) of Hopper and later GPUs, and the barriers that count its
// copies, for nvcc and NVRTC. A kernel's part is one instruction a function.
#pragma once

#include <kernelpipe/scalar.hpp>

#ifndef __CUDACC_RTC__
#include <cuda.h>

#include <array>
#include <kernelpipe/cuda.hpp>
#endif

namespace kp::tma {

/// Tells TMA how a tensor lies in memory, and what box of it one copy moves. A kernel takes it as a
/// `const __grid_constant__` parameter.
struct alignas(128) Map {
  unsigned long opaque[16];
};

#ifndef __CUDACC_RTC__
/// Three axes, the fastest first. `data` and the rows start at multiples of 16 bytes.
struct Boxes {
  const void* data = nullptr;
  Int64 element_bytes = 4;  ///< 1, 2, 4 or 8
  std::array<Int64, 3> extents{};
  std::array<Int64, 2> strides{};  ///< of the two slower axes, in elements
  std::array<Int64, 3> box{};      ///< at most 256 along each
  bool is_swizzled = false;        ///< in shared memory, as wgmma reads rows of 128 bytes
  bool rounds_to_tf32 = false;
  bool reads_ahead = true;  ///< a miss in the L2 cache fetches two lines, and not one
};

inline Map map_of(const Boxes& boxes) {
  // Linking the driver's library would keep the plugin from loading on a machine without one.
  static auto* const encode = [] {
    void* function = nullptr;
    check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                           cudaEnableDefault),
          "looking up cuTensorMapEncodeTiled");
    if (function == nullptr) throw std::runtime_error("the driver lacks cuTensorMapEncodeTiled");
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();

  cuuint64_t extents[3];
  cuuint64_t strides[2];
  cuuint32_t box[3];
  for (int k = 0; k < 3; ++k) {
    extents[k] = boxes.extents[k];
    box[k] = boxes.box[k];
    if (k < 2) strides[k] = boxes.strides[k] * boxes.element_bytes;
  }
  const cuuint32_t every_element[] = {1, 1, 1};
  const auto type = boxes.rounds_to_tf32       ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                    : boxes.element_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                    : boxes.element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                    : boxes.element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                               : CU_TENSOR_MAP_DATA_TYPE_UINT64;
  Map map;
  const CUresult status = encode(
      reinterpret_cast<CUtensorMap*>(&map), type, 3, const_cast<void*>(boxes.data), extents,
      strides, box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE,
      boxes.is_swizzled ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
      boxes.reads_ahead ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw std::runtime_error("describing a tensor to TMA: driver error " + std::to_string(status));
  return map;
}
#endif

#ifdef __CUDACC__
/// An offset in shared memory, as __cvta_generic_to_shared gives it.
using Address = unsigned;

/// True in one lane of the warp, always the same. Unlike a test of the lane, it lets the compiler
/// see that.
__device__ inline bool elect_one() {
  unsigned elected;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.u32 %0, 1, 0, one; }"
               : "=r"(elected));
  return elected != 0;
}

// ---- Barriers of 8 bytes. A phase ends once its arrivals and the bytes it expects have come ----

__device__ inline void barrier_init(Address barrier, unsigned arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

__device__ inline void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/// Waits for the end of the latest phase of this parity. Parity 1 passes on a new barrier.
__device__ inline void barrier_wait(Address barrier, unsigned parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

__device__ inline void barrier_arrive(Address barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void barrier_arrive_expecting(Address barrier, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

/// Arrives at the barrier of that address in one block of the cluster.
__device__ inline void barrier_arrive_in(unsigned block, Address barrier) {
  asm volatile(
      "{ .reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %0, %1;\n"
      "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier),
      "r"(block)
      : "memory");
}

// ---- Loads, which count on a barrier ----

__device__ inline void prefetch_map(const Map& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Both ends and the length are multiples of 16 bytes.
__device__ inline void load_bytes(Address to, const void* from, unsigned bytes, Address barrier) {
  asm volatile(
      "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          to),
      "l"(from), "r"(bytes), "r"(barrier)
      : "memory");
}

/// `to` is a multiple of 128. What lies outside the tensor arrives as zeros, slowly.
__device__ inline void load_box(Address to, const Map& map, int3 at, Address barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
      "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(barrier)
      : "memory");
}

/// One read lands in each block of the cluster whose bit is set, and counts on the barrier of each.
__device__ inline void multicast_box(Address to, const Map& map, int3 at, Address barrier,
                                     unsigned blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
      "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(barrier),
      "h"(static_cast<unsigned short>(blocks))
      : "memory");
}

// ---- Stores, which a thread waits for in batches ----

/// Orders this thread's ordinary stores to shared memory before TMA's accesses.
__device__ inline void fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ inline void store_bytes(void* to, Address from, unsigned bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(from),
               "r"(bytes)
               : "memory");
}

/// Skips what lies outside the tensor.
__device__ inline void store_box(const Map& map, int3 at, Address from) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(&map),
      "r"(at.x), "r"(at.y), "r"(at.z), "r"(from)
      : "memory");
}

/// Makes a batch of the stores that this thread has started since the last call.
__device__ inline void close_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until all but this thread's latest `pending` batches have read their shared memory.
template <int pending>
__device__ void await_store_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory");
}
#endif

}  // namespace kp::tma
