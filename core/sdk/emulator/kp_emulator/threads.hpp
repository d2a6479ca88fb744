// A thread's place in the grid, and the ways in which threads meet.
#pragma once

#include <kernelpipe/scalar.hpp>
#include <kp_emulator/hooks.hpp>
#include <kp_emulator/vectors.hpp>
#include <type_traits>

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

inline void __trap(KP_CALLER) { kp::emulator::trap(file, line); }
inline void __nanosleep(unsigned /*nanoseconds*/) {}

inline void __threadfence() { kp::emulator::fence(); }
inline void __threadfence_block() { kp::emulator::block_fence(); }
inline void __threadfence_system() { kp::emulator::fence(); }

namespace kp::emulator {

inline unsigned lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

/// The first lane of this thread's group of `width`.
inline unsigned first_lane(int width) { return lane() & ~(width - 1U); }

/// Narrow integers are promoted, as by CUDA's overloads.
template <class T, class Value = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int, T>>
Value shuffle(unsigned mask, T value, unsigned source, const char* file, int line) {
  const Value own = value;
  uint64_t words[(sizeof own + 7) / 8]{};
  __builtin_memcpy(words, &own, sizeof own);
  for (uint64_t& word : words) word = warp(KP_WARP_SHUFFLE, mask, word, source, file, line);
  Value other = own;
  __builtin_memcpy(static_cast<void*>(&other), words, sizeof other);
  return other;
}

/// Calls `visitor(lane, value)` with what each lane of the mask brings.
template <class T, class Visitor>
void gather(unsigned mask, T value, const char* file, int line, Visitor visitor) {
  for (auto rest = static_cast<unsigned>(warp(KP_WARP_BALLOT, mask, 1, 0, file, line)); rest != 0;
       rest &= rest - 1) {
    const unsigned source = __builtin_ctz(rest);
    visitor(source, shuffle(mask, value, source, file, line));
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
inline unsigned __activemask(KP_CALLER) {
  return static_cast<unsigned>(kp::emulator::warp(KP_WARP_ACTIVE, ~0U, 1, 0, file, line));
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value, KP_CALLER) {
  unsigned same = 0;
  kp::emulator::gather(mask, value, file, line,
                       [&](unsigned lane, T other) { same |= (other == value ? 1U : 0U) << lane; });
  return same;
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all_match, KP_CALLER) {
  *all_match = __match_any_sync(mask, value, file, line) == __ballot_sync(mask, 1, file, line);
  return *all_match != 0 ? mask : 0;
}

#define KP_REDUCTION(name, result)                                          \
  template <class T>                                                        \
  T __reduce_##name##_sync(unsigned mask, T value, KP_CALLER) {             \
    T a = value;                                                            \
    kp::emulator::gather(mask, value, file, line, [&](unsigned lane, T b) { \
      if (lane != kp::emulator::lane()) a = static_cast<T>(result);         \
    });                                                                     \
    return a;                                                               \
  }
KP_REDUCTION(add, 0U + a + b)
KP_REDUCTION(min, b < a ? b : a)
KP_REDUCTION(max, b > a ? b : a)
KP_REDUCTION(and, (a & b))
KP_REDUCTION(or, a | b)
KP_REDUCTION(xor, a ^ b)
#undef KP_REDUCTION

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
