// The CPU's inner loop, compiled for several instruction sets. The loader picks this machine's.
#pragma once

#include <algorithm>
#include <cstring>

#include "grid.hpp"

#if defined(__x86_64__) && !defined(__clang__)
#define STENCIL_CLONES [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define STENCIL_CLONES
#endif

namespace stencil {

template <class Number>
struct RowSum {
  const Number* weights;
  const Int64* distances;
  Int64 taps;
  const Number* from;
  Number* to;
};

/// The sums of `width` cells stay in vector registers while the taps go by. The vectors are spelled
/// out, since gcc left to itself keeps float64 scalar.
template <int width, class Number>
[[gnu::always_inline]] inline void weigh_cells(const RowSum<Number>& row, Int64 first) {
  constexpr std::size_t vector_bytes = std::min<std::size_t>(32, width * sizeof(Number));
  constexpr Int64 lanes = vector_bytes / sizeof(Number);
  using Vector [[gnu::vector_size(vector_bytes)]] = Number;
  Vector sums[width / lanes]{};
  for (Int64 tap = 0; tap < row.taps; ++tap) {
    const Number weight = row.weights[tap];
    const Number* from = row.from + first + row.distances[tap];
#pragma GCC unroll 8
    for (int i = 0; i < width / lanes; ++i) {
      Vector cells;
      std::memcpy(&cells, from + i * lanes, vector_bytes);
      sums[i] += weight * cells;
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < width / lanes; ++i) {
    const Vector sum = sums[i];
    std::memcpy(row.to + first + i * lanes, &sum, vector_bytes);
  }
}

/// The last group overlaps the one before it, so there is no scalar tail.
template <int width, class Number>
[[gnu::always_inline]] inline void weigh_groups(const RowSum<Number>& row, Int64 count) {
  for (Int64 first = 0; first < count; first += width) {
    weigh_cells<width>(row, std::min(first, count - width));
  }
}

template <class Number>
STENCIL_CLONES void weigh_row(const RowSum<Number> row, Int64 count) {
  constexpr int wide = 256 / sizeof(Number);
  if (count >= wide) {
    weigh_groups<wide>(row, count);
  } else if (count >= wide / 4) {
    weigh_groups<wide / 4>(row, count);
  } else {
    weigh_groups<1>(row, count);
  }
}

}  // namespace stencil
