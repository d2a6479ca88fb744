// What a thread holds in registers: its adjacent cells of one row, and those of earlier planes.
#pragma once

#include "kernels/march/place.cuh"

namespace expr::march {

/// Indexed from the thread's first cell, so its neighbours to the left are at negative indices.
template <class T, int left = 0, int right = 0>
struct Cells {
  T values[left + cells + right];

  __forceinline__ T& operator[](int i) { return values[left + i]; }
  __forceinline__ const T& operator[](int i) const { return values[left + i]; }

  __forceinline__ Cells<T> own() const {
    Cells<T> middle;
#pragma unroll
    for (int i = 0; i < cells; ++i) middle[i] = (*this)[i];
    return middle;
  }
};

/// A built-in type of a given size: the compiler moves it in one access, but may split a struct.
template <int bytes>
auto word_of_size() {
  if constexpr (bytes == 16) return uint4{};
  if constexpr (bytes == 8) return uint2{};
  if constexpr (bytes == 4) return 0U;
  if constexpr (bytes == 2) return static_cast<unsigned short>(0);
}

/// Cells that move in one instruction.
template <class T, int count>
struct Packet {
  using Word = decltype(word_of_size<sizeof(T) * count>());
  T values[count];

  __forceinline__ static void load(T* registers, const T* memory) {
    const auto packet = kp::bits_as<Packet>(*reinterpret_cast<const Word*>(memory));
#pragma unroll
    for (int i = 0; i < count; ++i) registers[i] = packet.values[i];
  }
  __forceinline__ static void store(T* memory, const T* registers) {
    Packet packet;
#pragma unroll
    for (int i = 0; i < count; ++i) packet.values[i] = registers[i];
    *reinterpret_cast<Word*>(memory) = kp::bits_as<Word>(packet);
  }
  __forceinline__ static void fill(T* memory, T value) {
    T registers[count];
#pragma unroll
    for (int i = 0; i < count; ++i) registers[i] = value;
    store(memory, registers);
  }
};

/// How many cells one instruction moves, if they start at a multiple of `aligned`.
template <class T, int aligned>
inline constexpr int at_once = aligned * sizeof(T) < 16 ? aligned : 16 / sizeof(T);

#ifdef KP_HAS_PTX
/// A GPU's division takes a slow path for a zero numerator, and fields at rest are full of those. A
/// stand-in that never overflows gives the zero its sign, or makes it NaN.
__forceinline__ double divide(double a, double b) {
  const double quotient = (a == 0 ? 0x1p-60 : a) / b;
  return a == 0 ? a * quotient : quotient;
}
#endif
using expr::divide;

/// The value that the thread `by` lanes to the right has. Past the warp's ends that is rubbish,
/// which stays within the tile's halo.
template <class T>
__forceinline__ T from_lane(T value, int by) {
  if constexpr (kp::is_16_bit<T>) {
    value.bits = from_lane<unsigned>(value.bits, by);
    return value;
  } else {
    return by < 0 ? __shfl_up_sync(~0U, value, -by) : __shfl_down_sync(~0U, value, by);
  }
}

template <int left, int right, class T>
__forceinline__ Cells<T, left, right> with_neighbours(const Cells<T>& own) {
  Cells<T, left, right> wide;
#pragma unroll
  for (int i = -left; i < cells + right; ++i) {
    const int by = (i + left * cells) / cells - left;
    wide[i] = by == 0 ? own[i] : from_lane(own[i - by * cells], by);
  }
  return wide;
}

/// A field's cells from the last few steps. Once the steps are unrolled, a push only renames them.
template <class T, int length>
struct Queue {
  Cells<T> planes[length];

  template <int steps>
  __forceinline__ const Cells<T>& aged() const {
    return planes[steps - 1];
  }
  __forceinline__ void push(const Cells<T>& newest) {
#pragma unroll
    for (int i = length - 1; i > 0; --i) planes[i] = planes[i - 1];
    planes[0] = newest;
  }
};

template <class T>
__forceinline__ void store_cells(const Place& place, T* tensor, int plane, const Cells<T>& values) {
  constexpr int count = at_once<T, alignment>;
  T* const first = place.address(tensor, plane, place.lane * cells);
#pragma unroll
  for (int i = 0; i < cells; i += count) {
    if (place.owns(place.lane * cells + i)) Packet<T, count>::store(first + i, &values[i]);
  }
}

/// A part of the grid that is stored to a tensor of its own shape, for a probe to read.
template <class Planes, class Rows, class Columns>
class Box {
public:
  explicit Box(const Place& place) {
#pragma unroll
    for (int i = 0; i < cells; ++i) {
      const int column = place.lane * cells + i;
      if (Rows::holds(place.top + place.row) && Columns::holds(place.left + column) &&
          place.owns(column))
        inside_ |= 1 << i;
    }
    inside_ = opaque(inside_);
  }

  template <class T>
  __forceinline__ void store(const Place& place, T* tensor, int plane,
                             const Cells<T>& values) const {
    if (inside_ == 0 || !Planes::holds(plane)) return;
    const Int64 row =
        Int64{plane - Planes::begin} * Rows::size + (place.top + place.row - Rows::begin);
    T* const first =
        tensor + row * Columns::size + (place.left + place.lane * cells - Columns::begin);
#pragma unroll
    for (int i = 0; i < cells; ++i) {
      if (inside_ >> i & 1) first[i] = values[i];
    }
  }

private:
  int inside_ = 0;  // a bit for each of the thread's cells
};

}  // namespace expr::march
