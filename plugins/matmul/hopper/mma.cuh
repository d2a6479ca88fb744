// wgmma, by which four warps drive Hopper's tensor cores from shared memory.
#pragma once

#include <kernelpipe/scalar.hpp>

#include "hopper/ptx.cuh"

namespace matmul::ptx {

/// Tells wgmma where a 16-bit operand lies in swizzled shared memory: rows of 128 bytes, 1024
/// bytes to the next eight of them, and, if rows run across k, 8192 to the next 64 lines.
__device__ inline std::uint64_t descriptor(Address start) {
  constexpr std::uint64_t swizzle_128 = std::uint64_t{1} << 62;
  constexpr std::uint64_t stride_offset = std::uint64_t{1024 / 16} << 32;
  constexpr std::uint32_t leading_offset = (8192 / 16) << 16;
  return swizzle_128 | stride_offset | (leading_offset | (start & 0x3ffff) / 16);
}

/// Moves a descriptor on. Its address is in the low bits, and never carries out of them.
__device__ inline std::uint64_t advanced(std::uint64_t descriptor, unsigned bytes) {
  return descriptor + bytes / 16;
}

__device__ inline void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits until all but the latest `pending` committed groups are done.
template <int pending>
__device__ void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

/// Keeps the compiler from moving uses of the sums across a wait, which it cannot see them need.
template <int count>
__device__ void pin(float (&sums)[count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// Inline PTX must name every register.
#define NAMES_32                                                           \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_40 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define NAMES_48 NAMES_40 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_56 NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define NAMES_64 NAMES_56 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_72 NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define NAMES_80 NAMES_72 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_88 NAMES_80 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define NAMES_96 NAMES_88 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_128                                    \
  NAMES_96                                           \
  ", %96, %97, %98, %99, %100, %101, %102, %103"     \
  ", %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119" \
  ", %120, %121, %122, %123, %124, %125, %126, %127"
#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SUMS_8(i) SUMS_4(i), SUMS_4((i) + 4)
#define SUMS_32 SUMS_8(0), SUMS_8(8), SUMS_8(16), SUMS_8(24)
#define SUMS_40 SUMS_32, SUMS_8(32)
#define SUMS_48 SUMS_40, SUMS_8(40)
#define SUMS_56 SUMS_48, SUMS_8(48)
#define SUMS_64 SUMS_56, SUMS_8(56)
#define SUMS_72 SUMS_64, SUMS_8(64)
#define SUMS_80 SUMS_72, SUMS_8(72)
#define SUMS_88 SUMS_80, SUMS_8(80)
#define SUMS_96 SUMS_88, SUMS_8(88)
#define SUMS_128 SUMS_96, SUMS_8(96), SUMS_8(104), SUMS_8(112), SUMS_8(120)
#define WGMMA(shape, types, count, operands, flag, transposes)                        \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, " flag                             \
               ", 0;\n"                                                               \
               "wgmma.mma_async.sync.aligned." shape ".f32." types " {" NAMES_##count \
               "}, " operands ", add, 1, 1, " transposes "; }"                        \
               : SUMS_##count                                                         \
               : "l"(a), "l"(b), "r"(int{add}), "n"(int{!a_along_k}), "n"(int{!b_along_k}))
#define WGMMA_OF_ANY_WIDTH(types)                                                            \
  if constexpr (count == 32) WGMMA("m64n64k16", types, 32, "%32, %33", "%34", "%35, %36");   \
  if constexpr (count == 40) WGMMA("m64n80k16", types, 40, "%40, %41", "%42", "%43, %44");   \
  if constexpr (count == 48) WGMMA("m64n96k16", types, 48, "%48, %49", "%50", "%51, %52");   \
  if constexpr (count == 56) WGMMA("m64n112k16", types, 56, "%56, %57", "%58", "%59, %60");  \
  if constexpr (count == 64) WGMMA("m64n128k16", types, 64, "%64, %65", "%66", "%67, %68");  \
  if constexpr (count == 72) WGMMA("m64n144k16", types, 72, "%72, %73", "%74", "%75, %76");  \
  if constexpr (count == 80) WGMMA("m64n160k16", types, 80, "%80, %81", "%82", "%83, %84");  \
  if constexpr (count == 88) WGMMA("m64n176k16", types, 88, "%88, %89", "%90", "%91, %92");  \
  if constexpr (count == 96) WGMMA("m64n192k16", types, 96, "%96, %97", "%98", "%99, %100"); \
  if constexpr (count == 128) WGMMA("m64n256k16", types, 128, "%128, %129", "%130", "%131, %132")

/// Starts sums = a b, or sums += a b, for 64 rows, 2 * count columns and 16 of k. A warp holds 16
/// rows. In each group of 8 columns a lane holds four sums: rows lane / 4 and 8 below it, by
/// columns lane % 4 * 2 and the next.
template <class T, bool a_along_k = true, bool b_along_k = true, int count>
__device__ void wgmma(float (&sums)[count], std::uint64_t a, std::uint64_t b, bool add) {
  // NOLINTNEXTLINE(bugprone-branch-clone): the instructions differ
  if constexpr (std::is_same_v<T, kp::BFloat16>) {
    WGMMA_OF_ANY_WIDTH("bf16.bf16");
  } else {
    WGMMA_OF_ANY_WIDTH("f16.f16");
  }
}

#define WGMMA_FROM_REGISTERS(kind, count, operands)                                       \
  asm volatile("wgmma.mma_async.sync.aligned." kind " {" NAMES_##count "}, " operands ";" \
               : SUMS_##count                                                             \
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b))

/// Starts sums += a b for float16, with a as load_matrices gives it and b along k.
template <int count>
__device__ void wgmma(float (&sums)[count], uint4 a, std::uint64_t b) {
  if constexpr (count == 32) {
    WGMMA_FROM_REGISTERS("m64n64k16.f32.f16.f16", 32, "{%32, %33, %34, %35}, %36, 1, 1, 1, 0");
  } else {
    WGMMA_FROM_REGISTERS("m64n128k16.f32.f16.f16", 64, "{%64, %65, %66, %67}, %68, 1, 1, 1, 0");
  }
}

/// The same for tf32 and 8 of k, with a as mma takes it.
template <int count>
__device__ void wgmma_tf32(float (&sums)[count], uint4 a, std::uint64_t b) {
#define TF32(shape, size, operands) \
  if constexpr (count == (size))    \
  WGMMA_FROM_REGISTERS(shape ".f32.tf32.tf32", size, operands ", 1, 1, 1")
  TF32("m64n64k8", 32, "{%32, %33, %34, %35}, %36");
  TF32("m64n80k8", 40, "{%40, %41, %42, %43}, %44");
  TF32("m64n96k8", 48, "{%48, %49, %50, %51}, %52");
  TF32("m64n112k8", 56, "{%56, %57, %58, %59}, %60");
  TF32("m64n128k8", 64, "{%64, %65, %66, %67}, %68");
  TF32("m64n144k8", 72, "{%72, %73, %74, %75}, %76");
  TF32("m64n160k8", 80, "{%80, %81, %82, %83}, %84");
  TF32("m64n192k8", 96, "{%96, %97, %98, %99}, %100");
  TF32("m64n256k8", 128, "{%128, %129, %130, %131}, %132");
#undef TF32
}

}  // namespace matmul::ptx
