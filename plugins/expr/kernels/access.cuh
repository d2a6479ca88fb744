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

/// A program's types of totals, one for each phase.
template <class... Totals>
struct Phases {};

/// Where a packet lies in the domain. It never straddles two rows. A thread's packets come in
/// aligned runs of `run` neighbours along `run_axis`.
template <class Extents_, class Index_, int lanes_, int run_axis_ = 0, int run_ = 1>
struct Position {
  using Extents = Extents_;
  using Index = Index_;  ///< 32 bits where they suffice
  static constexpr int lanes = lanes_;
  static constexpr int last = Extents::rank - 1;
  static constexpr int run_axis = run_axis_;
  static constexpr int run = run_;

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

/// Transposes in registers. The input runs along At::run_axis, so each lane takes its value from a
/// packet along that axis. The thread's other positions ask for the same packets, and the compiler
/// loads each once.
template <class Strides, class T, class At>
Packet<T, At::lanes> read_transposed(const T* tensor, At at) {
  using Index = typename At::Index;
  constexpr int count = At::run * sizeof(T) <= sizeof(uint4) ? At::run : sizeof(uint4) / sizeof(T);
  constexpr Index hop = At::Extents::after(At::run_axis);
  const int place = at.moved / hop % count;
  const At first{at.start - place * hop, at.moved - place * hop};
  Index corner = 0;
#pragma unroll
  for (int axis = 0; axis <= At::last; ++axis)
    corner += Index(Strides::at(axis)) * first.coordinate(axis);
  Packet<T, At::lanes> packet;
#pragma unroll
  for (int lane = 0; lane < At::lanes; ++lane) {
    const T* run = tensor + (corner + lane * Index(Strides::at(At::last)));
    packet.values[lane] = read_packet<count>(run).values[place];
  }
  return packet;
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
#ifdef KP_EPILOGUE
  // Inside another kernel's loops, the compiler would store a packet one word at a time.
  if constexpr (sizeof packet >= sizeof(uint4)) {
    const auto pieces = kp::bits_as<Packet<uint4, sizeof packet / sizeof(uint4)>>(packet);
#pragma unroll
    for (int i = 0; i < sizeof packet / sizeof(uint4); ++i)
      __stwb(reinterpret_cast<uint4*>(to) + i, pieces.values[i]);
    return;
  }
#endif
  *reinterpret_cast<Packet<T, lanes>*>(to) = packet;
}

/// Every kernel is launched with PDL, and calls this before it touches memory.
inline void wait_for_previous_kernel() {
  kp::let_next_kernel_start();
  kp::wait_for_previous_kernel();
}

}  // namespace expr
