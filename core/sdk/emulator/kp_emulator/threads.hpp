// A thread's place in the grid, and the ways in which threads meet.
#pragma once

#include <kernelpipe/scalar.hpp>
#include <kp_emulator/hooks.hpp>
#include <kp_emulator/vectors.hpp>

// Constant for as long as one thread looks at them, which spares their reads the checks.
#pragma GCC visibility push(hidden)
extern "C" const uint3 threadIdx, blockIdx;
extern "C" const dim3 blockDim, gridDim;
#pragma GCC visibility pop
inline constexpr int warpSize = 32;

// The optimiser merges and duplicates calls, so a barrier is known by its place in the source.
#define KP_CALLER const char *file = __builtin_FILE(), int line = __builtin_LINE()

inline void __syncthreads(KP_CALLER) { kp::emulator::barrier(0, file, line); }
inline int __syncthreads_count(int predicate, KP_CALLER) {
  return kp::emulator::barrier(predicate, file, line);
}
inline int __syncthreads_or(int predicate, KP_CALLER) {
  return __syncthreads_count(predicate, file, line) != 0;
}
inline int __syncthreads_and(int predicate, KP_CALLER) {
  return __syncthreads_count(predicate == 0, file, line) == 0;
}

inline void __threadfence() { kp::emulator::fence(); }
inline void __threadfence_block() { kp::emulator::fence(); }
inline void __threadfence_system() { kp::emulator::fence(); }

namespace kp::emulator {

inline unsigned lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

/// The first lane of this thread's group of `width`.
inline unsigned first_lane(int width) { return lane() & ~(width - 1U); }

template <class T>
auto shuffle(unsigned mask, T value, unsigned source, const char* file, int line) {
  using Value = decltype(+value);  // as CUDA's overloads promote narrow integers
  if constexpr (sizeof(Value) == 8) {
    return bits_as<Value>(
        warp(KP_WARP_SHUFFLE, mask, bits_as<uint64_t>(+value), source, file, line));
  } else {
    return bits_as<Value>(static_cast<uint32_t>(
        warp(KP_WARP_SHUFFLE, mask, bits_as<uint32_t>(+value), source, file, line)));
  }
}

}  // namespace kp::emulator

inline void __syncwarp(unsigned mask = ~0U, KP_CALLER) {
  kp::emulator::warp(KP_WARP_SYNC, mask, 0, 0, file, line);
}
inline unsigned __ballot_sync(unsigned mask, int predicate, KP_CALLER) {
  return static_cast<unsigned>(
      kp::emulator::warp(KP_WARP_BALLOT, mask, predicate != 0, 0, file, line));
}
inline int __any_sync(unsigned mask, int predicate, KP_CALLER) {
  return __ballot_sync(mask, predicate, file, line) != 0;
}
inline int __all_sync(unsigned mask, int predicate, KP_CALLER) {
  return __ballot_sync(mask, predicate == 0, file, line) == 0;
}
/// CUDA promises no more than the caller's own lane.
inline unsigned __activemask() { return 1U << kp::emulator::lane(); }

template <class T>
auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize, KP_CALLER) {
  using namespace kp::emulator;
  return shuffle(mask, value, first_lane(width) + (source & (width - 1)), file, line);
}

template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize, KP_CALLER) {
  using namespace kp::emulator;
  const bool inside = lane() - first_lane(width) >= delta;
  return shuffle(mask, value, inside ? lane() - delta : lane(), file, line);
}

template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize, KP_CALLER) {
  using namespace kp::emulator;
  const bool inside = delta < first_lane(width) + width - lane();
  return shuffle(mask, value, inside ? lane() + delta : lane(), file, line);
}

template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int flipped, int width = warpSize, KP_CALLER) {
  using namespace kp::emulator;
  const unsigned source = lane() ^ flipped;  // earlier groups may be read, but not later ones
  return shuffle(mask, value, source < first_lane(width) + width ? source : lane(), file, line);
}

#undef KP_CALLER
