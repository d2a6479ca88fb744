// How generated code reads and writes tensors. Shapes are template arguments, so that once the
// loops are unrolled, only the index arithmetic that an access really needs is left.
#pragma once

#include <kernelpipe/kernel.hpp>

#include "operators.hpp"

namespace expr {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
/// Asking for no more lets the compiler spend registers on loads in flight.
inline constexpr int resident_blocks = 4;

/// A number for each axis.
template <Int64... numbers>
struct Axes {
  static constexpr int rank = sizeof...(numbers);

  static constexpr Int64 at(int axis) {
    Int64 found = 0;
    int i = 0;
    ((found = i++ == axis ? numbers : found), ...);
    return found;
  }
  /// The product of the numbers after `axis`: its stride, if they are extents.
  static constexpr Int64 after(int axis) {
    Int64 product = 1;
    int i = 0;
    ((product *= i++ > axis ? numbers : 1), ...);
    return product;
  }
};

/// Neighbours along the last axis that move in one instruction.
template <class T, int lanes>
struct alignas(sizeof(T) * lanes) Packet {
  T values[lanes];
};

/// Where a packet lies in the domain. It never straddles two rows.
template <class Extents_, class Index_, int lanes_>
struct Position {
  using Extents = Extents_;
  using Index = Index_;  ///< 32 bits where they suffice
  static constexpr int lanes = lanes_;
  static constexpr int last = Extents::rank - 1;

  Index start;  ///< row-major
  /// How far that is from the thread's first packet. It is a constant once loops are unrolled, so
  /// packets that lie whole rows apart share their divisions, and their tests of the columns.
  Index moved = 0;

  Index coordinate(int axis, int lane = 0) const {
    using Unsigned = kp::Compute<Index>;  // divides faster
    const Unsigned stride = Extents::after(axis);
    const Unsigned first = Unsigned(start - moved) / stride;
    const Unsigned rest = axis > 0 && moved % Extents::after(axis - 1) == 0 ? first
                          : moved % stride == 0 ? first + moved / stride
                                                : Unsigned(start) / stride;
    return (axis == 0 ? rest : rest % Unsigned(Extents::at(axis))) + (axis == last ? lane : 0);
  }
};

template <int lanes, class T>
Packet<T, lanes> read_packet(const T* first) {
  // Through CUDA's vector types, which the compiler does not take apart.
  if constexpr (sizeof(T) * lanes == sizeof(uint4)) {
    return kp::bits_as<Packet<T, lanes>>(*reinterpret_cast<const uint4*>(first));
  } else if constexpr (sizeof(T) * lanes == sizeof(uint2) && lanes > 1) {
    return kp::bits_as<Packet<T, lanes>>(*reinterpret_cast<const uint2*>(first));
  } else {
    return *reinterpret_cast<const Packet<T, lanes>*>(first);
  }
}

/// Always loads from inside the tensor and chooses afterwards, so that no load waits on a branch.
template <class Strides, class Offsets, Boundary boundary, class T, class At>
Packet<T, At::lanes> read(const T* tensor, At at, T outside) {
  using Index = typename At::Index;
  using Extents = typename At::Extents;
  constexpr int last = At::last;
  bool inside = true;
  Index row = 0;
#pragma unroll
  for (int axis = 0; axis < last; ++axis) {
    row += Index(Strides::at(axis)) * neighbour<boundary, Index>(at.coordinate(axis),
                                                                 Offsets::at(axis),
                                                                 Extents::at(axis), inside);
  }

  // Lanes that the shift leaves inside the aligned packet come from it, and the others one by one.
  constexpr Index stride = Strides::at(last);
  const Index column = at.coordinate(last);
  Packet<T, At::lanes> aligned, packet;
  if constexpr (stride == 1) aligned = read_packet<At::lanes>(tensor + (row + column));
#pragma unroll
  for (int lane = 0; lane < At::lanes; ++lane) {
    const Index moved = lane + Index(Offsets::at(last));
    bool within = inside;
    const T value = stride == 0 ? tensor[row]
                    : stride == 1 && moved >= 0 && moved < At::lanes
                        ? aligned.values[moved]
                        : tensor[row + stride * neighbour<boundary, Index>(
                                                    column, moved, Extents::at(last), within)];
    packet.values[lane] = within ? value : outside;
  }
  return packet;
}

/// Stores one field of each lane's results as a packet.
template <class T, class Results, int lanes>
void write(T* to, const Results (&results)[lanes], T Results::* field) {
  Packet<T, lanes> packet;
#pragma unroll
  for (int lane = 0; lane < lanes; ++lane) packet.values[lane] = results[lane].*field;
  *reinterpret_cast<Packet<T, lanes>*>(to) = packet;
}

/// Every kernel is launched with PDL, and calls this before it touches memory.
inline void wait_for_previous_kernel() {
  kp::let_next_kernel_start();
  kp::wait_for_previous_kernel();
}

}  // namespace expr
