// What both kernels stand on: totals in global memory that start as base, and atomic updates.
#pragma once

#include <kernelpipe/cuda.hpp>

#include "updates.hpp"

namespace scatter {

/// In global or shared memory.
template <class Total>
__device__ void combine_atomically(Kind kind, Total* total, Total value) {
  using Bits = std::conditional_t<sizeof(Total) == 4, unsigned, unsigned long long>;
  if (kind == Kind::add) {
    using Addend = std::conditional_t<kp::is_integer<Total>, Bits, Total>;
    atomicAdd(reinterpret_cast<Addend*>(total), kp::bits_as<Addend>(value));
    return;
  }
  // No instruction takes the minimum of floats. Compare-and-swap builds any atomic: it stores only
  // if the cell holds what we guessed, and otherwise tells us what to guess next.
  auto guess = kp::bits_as<Bits>(identity<Total>(kind));
  while (true) {
    const auto wanted = kp::bits_as<Bits>(combine(kind, kp::bits_as<Total>(guess), value));
    if (wanted == guess) return;
    const Bits found = atomicCAS(reinterpret_cast<Bits*>(total), guess, wanted);
    if (found == guess) return;
    guess = found;
  }
}

inline kp::Grid one_thread_each(Int64 items) {
  constexpr int threads = 256;
  return {kp::blocks_for(items, threads), threads};
}

template <class To, class From>
__global__ void convert_cells(const From* from, To* to, Int64 count) {
  const Int64 i = Int64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) to[i] = kp::cast<To>(from[i]);
}

/// Calls `update(updates, totals)`, and leaves the totals in the output. In place, the cells that
/// take no update are never touched, unless they have 16 bits.
template <class Update>
void with_totals(const kp::Call& call, Update update) {
  const Updates updates = updates_of(call);
  const Int64 cells = updates.base_cells();
  if (cells == 0) return;
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const T* base = call.in<T>(0);
    T* out = call.out<T>();
    if constexpr (kp::is_16_bit<T>) {
      auto* totals = call.workspace<float>();
      kp::launch(call, convert_cells<float, T>, one_thread_each(cells), base, totals, cells);
      if (updates.rows > 0) update(updates, totals);
      kp::launch(call, convert_cells<T, float>, one_thread_each(cells), totals, out, cells);
    } else {
      if (out != base) kp::copy_bytes(call, out, base, cells * sizeof(T));
      if (updates.rows > 0) update(updates, out);
    }
  });
}

}  // namespace scatter
