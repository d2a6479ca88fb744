// What GPUs have from Ampere on, one instruction a function: cp.async, ldmatrix and mma.sync.
// Shared memory is addressed by 32-bit offsets, as these instructions want it.
#pragma once

#include <kernelpipe/scalar.hpp>

#include "standard.hpp"

namespace matmul::ptx {

using Address = std::uint32_t;

__device__ inline Address address_of(const void* shared) {
  return static_cast<Address>(__cvta_generic_to_shared(shared));
}

// ---- Copies from global to shared memory, which pass no register ----

/// Does nothing unless it is `wanted`; a branch round it would keep the compiler from mixing copies
/// with other work. Writes zeros, and reads nothing, unless the source is `present`.
template <int bytes, bool keeps_in_l1>
__device__ void start_copy(Address to, const void* from, bool wanted, bool present) {
#define COPY(cache)                                                                            \
  asm volatile(                                                                                \
      "{ .reg .pred absent, wanted; setp.eq.b32 absent, %3, 0; setp.ne.b32 wanted, %4, 0;\n"   \
      "@wanted cp.async." cache ".shared.global.L2::128B [%0], [%1], %2, absent; }" ::"r"(to), \
      "l"(from), "n"(bytes), "r"(int{present}), "r"(int{wanted})                               \
      : "memory")
  // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ
  if constexpr (bytes == 16 && !keeps_in_l1) {
    COPY("cg");  // only these can bypass the L1 cache
  } else {
    COPY("ca");
  }
#undef COPY
}

/// Makes a batch of the copies that this thread has started since the last call.
__device__ inline void close_batch() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int still_in_flight>
__device__ void wait_for_batches() {
  asm volatile("cp.async.wait_group %0;" ::"n"(still_in_flight) : "memory");
}

// ---- Shared memory ----

__device__ inline float load_float(Address from) {
  float value;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(from) : "memory");
  return value;
}

__device__ inline double load_double(Address from) {
  double value;
  asm volatile("ld.shared.f64 %0, [%1];" : "=d"(value) : "r"(from) : "memory");
  return value;
}

/// Four 8 x 8 matrices of 16-bit values. Lane i gives the address of row i % 8 of matrix i / 8.
template <bool transposed = false>
__device__ uint4 load_matrices(Address row) {
  uint4 pairs;
#define LOAD(how)                                                                        \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(pairs.x), "=r"(pairs.y), "=r"(pairs.z), "=r"(pairs.w)              \
               : "r"(row)                                                                \
               : "memory")
  // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ
  if constexpr (transposed) {
    LOAD(".trans");
  } else {
    LOAD("");
  }
#undef LOAD
  return pairs;
}

/// Where the 128-byte swizzle puts a byte of a row: it permutes 16-byte pieces by the row's number,
/// so that a column of pieces covers all the banks. Rows count from a multiple of 1024 bytes.
__device__ inline Address swizzled(unsigned row, unsigned byte) {
  return row * 128 + (byte ^ (row % 8 * 16));
}

// ---- The tensor cores ----

/// Stands for a float32 that the tensor cores read as 11 bits.
struct Tf32 {
  float value;
};

/// One warp's sums += a b, for 16 rows, 8 columns and 32 bytes of k. A lane holds four sums: rows
/// lane / 4 and 8 below it, by columns lane % 4 * 2 and the next. It brings two words of k: of a
/// for those rows (upper, lower, upper, lower), and of b for column lane / 4.
template <class T>
__device__ void mma(float (&sums)[4], uint4 a, uint2 b) {
#define MMA(shape, types)                                                    \
  asm("mma.sync.aligned." shape ".row.col.f32." types                        \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))
  if constexpr (std::is_same_v<T, kp::Half>) MMA("m16n8k16", "f16.f16");
  if constexpr (std::is_same_v<T, kp::BFloat16>) MMA("m16n8k16", "bf16.bf16");
  if constexpr (std::is_same_v<T, Tf32>) MMA("m16n8k8", "tf32.tf32");
#undef MMA
}

/// The same from 16-bit floats that are not yet packed.
template <class T>
__device__ void mma(float (&sums)[4], const T (&upper)[4], const T (&lower)[4], const T (&b)[4]) {
  const auto pair = [](const T(&values)[4], int i) {
    return values[2 * i].bits | unsigned{values[2 * i + 1].bits} << 16U;
  };
  mma<T>(sums, {pair(upper, 0), pair(lower, 0), pair(upper, 1), pair(lower, 1)},
         {pair(b, 0), pair(b, 1)});
}

/// The same in float64, for 8 of k. Only Hopper has this shape.
__device__ inline void mma(double (&sums)[4], const double (&upper)[2], const double (&lower)[2],
                           const double (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(upper[0]), "d"(lower[0]), "d"(upper[1]), "d"(lower[1]), "d"(b[0]), "d"(b[1]));
}

/// The tensor cores would only cut the last bits off.
__device__ inline unsigned rounded_to_tf32(unsigned bits) {
#if __CUDA_ARCH__ >= 900
  asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#else
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#endif
  return bits;
}

/// Two floats, rounded to the nearest T, in one register.
template <class T>
__device__ unsigned pair_of(float first, float second) {
  unsigned pair = 0;
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, kp::BFloat16>)
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  if constexpr (std::is_same_v<T, kp::Half>)
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#else
  pair = kp::cast<T>(first).bits | unsigned{kp::cast<T>(second).bits} << 16U;
#endif
  return pair;
}

}  // namespace matmul::ptx
