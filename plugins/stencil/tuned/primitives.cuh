// Loops over constants, vector accesses, and the few instructions that need PTX.
#pragma once

#include <kernelpipe/kernel.hpp>

#include "constants.hpp"

namespace stencil {

/// The cell that the negative position `i` reads, where the boundary folds. The far edge is the
/// same, counted backwards.
template <class Integer>
constexpr Integer image_of(Integer i) {
  return kp::fold_before<Integer>(boundary, i, 0);  // only `wrap` needs the extent
}

template <int i>
struct Index {
  static constexpr int value = i;
};

/// Calls `body(Index<i>{})` for each i from `first` up to `end`, so that i can pick a constant.
template <int first, int end, class Body>
__forceinline__ void for_each_constant(Body body) {
  if constexpr (first < end) {
    body(Index<first>{});
    for_each_constant<first + 1, end>(body);
  }
}

template <bool condition, class Then, class Else>
struct Choice {
  using Type = Then;
};
template <class Then, class Else>
struct Choice<false, Then, Else> {
  using Type = Else;
};
/// NVRTC has no std::conditional_t.
template <bool condition, class Then, class Else>
using Either = typename Choice<condition, Then, Else>::Type;

template <class Element, int count>
struct Vector {
  Element at[count];
};

/// A built-in type of a given size: the compiler moves it in one access, but may split a struct.
template <int bytes>
auto word_of_size() {
  if constexpr (bytes == 16) return uint4{};
  if constexpr (bytes == 8) return uint2{};
  if constexpr (bytes == 4) return 0U;
  if constexpr (bytes == 2) return static_cast<unsigned short>(0);
}

template <class Element, int count>
using Word = decltype(word_of_size<sizeof(Element) * count>());

template <int count, class Element>
__forceinline__ auto* as_words(const Element* elements) {
  return reinterpret_cast<const Word<Element, count>*>(elements);
}

template <int count, class From>
__forceinline__ void unpack(Number* to, Word<From, count> word) {
  const auto vector = kp::bits_as<Vector<From, count>>(word);
#pragma unroll
  for (int i = 0; i < count; ++i) to[i] = kp::cast<Number>(vector.at[i]);
}

template <int count, class From>
__forceinline__ void load_vector(Number* to, const From* from) {
  unpack<count, From>(to, *as_words<count>(from));
}

template <int count, class To>
__forceinline__ Word<To, count> pack(const Number* from) {
  Vector<To, count> vector;
#pragma unroll
  for (int i = 0; i < count; ++i) vector.at[i] = kp::cast<To>(from[i]);
  return kp::bits_as<Word<To, count>>(vector);
}

template <int count>
__forceinline__ void store_shared(Number* to, const Number* from) {
  *reinterpret_cast<Word<Number, count>*>(to) = pack<count, Number>(from);
}

template <int count>
__forceinline__ void store_global(Stored* to, const Number* from) {
  __stwb(reinterpret_cast<Word<Stored, count>*>(to), pack<count, Stored>(from));
}

/// Spelled out, so that a sum has the same bits in every copy of the code and in every tile shape.
template <class Value>
__forceinline__ Value multiply_add(Value a, Value b, Value c) {
  if constexpr (kp::is_integer<Stored>) {
    return a * b + c;
  } else {
    return fma(a, b, c);
  }
}

/// Both values are ready, so no branch is needed.
template <class Value>
__forceinline__ Value select(bool condition, Value if_so, Value if_not) {
  return condition ? if_so : if_not;
}

/// select(a == b, ...) that the optimiser cannot see into. It would turn a run of selects on one
/// condition into a branch round the shuffles between them, and so split the warp.
__forceinline__ Number select_if_equal(int a, int b, Number if_so, Number if_not) {
  using Words = Vector<unsigned, sizeof(Number) / 4>;
  Words words = kp::bits_as<Words>(if_not);
#pragma unroll
  for (int i = 0; i < sizeof(Number) / 4; ++i) {
    asm("{ .reg .pred p; setp.eq.s32 p, %1, %2; selp.b32 %0, %3, %0, p; }"
        : "+r"(words.at[i])
        : "r"(a), "r"(b), "r"(kp::bits_as<Words>(if_so).at[i]));
  }
  return kp::bits_as<Number>(words);
}

/// Hides where a value came from. Otherwise the compiler saves a register by working the value out
/// afresh from threadIdx in every step, which costs far more.
template <class Integer>
__forceinline__ Integer pinned(Integer value) {
  return __shfl_xor_sync(~0U, value, 0);
}

/// Keeps the compiler from folding a pointer's sum into each of the addresses made from it.
template <class Element>
__forceinline__ Element* opaque(Element* pointer) {
  asm("" : "+l"(pointer));
  return pointer;
}

/// Old GPUs, and cells that need converting, must go through registers instead.
inline constexpr bool copies_async =
#if __CUDA_ARCH__ >= 800
    sizeof(Stored) == sizeof(Number);
#else
    false;
#endif

/// Starts a copy from global to shared memory, and may ask the L2 cache to read ahead.
template <int bytes, bool reads_ahead>
__forceinline__ void start_copy(void* to, const void* from) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (reads_ahead) {
    asm volatile("cp.async.ca.shared.global.L2::256B [%0], [%1], %2;" ::"r"(address), "l"(from),
                 "n"(bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(bytes)
                 : "memory");
  }
}

/// Arrives at a barrier in shared memory, once this thread's copies so far have landed.
__forceinline__ void arrive_after_copies(unsigned barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

/// Makes a batch of the copies that this thread has started since the last call.
__forceinline__ void close_batch() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int still_in_flight>
__forceinline__ void wait_for_batches() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(still_in_flight) : "memory");
#endif
}

}  // namespace stencil
