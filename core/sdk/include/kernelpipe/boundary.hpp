// What a read beyond the edge of an axis finds, by SciPy's names. Like scalar.hpp, this serves the
// host compiler, nvcc and NVRTC alike.
#pragma once

#include <kernelpipe/scalar.hpp>

namespace kp {

/// How an axis `a b c` goes on. The first five are in the order of KP_BOUNDARY_*.
enum class Boundary : unsigned char {
  constant,  ///< k k | a b c | k k
  nearest,   ///< a a | a b c | c c
  wrap,      ///< b c | a b c | a b
  reflect,   ///< b a | a b c | c b
  mirror,    ///< c b | a b c | b a
  fixed,     ///< a stencil's rim keeps its values, so nothing beyond it counts
};

/// Whether positions beyond the edge stand for cells of the axis.
KP_HOST_DEVICE constexpr bool has_images(Boundary boundary) {
  return boundary != Boundary::constant && boundary != Boundary::fixed;
}

/// After how many cells the extension of an axis repeats; 0 if it never does.
template <class Index>
KP_HOST_DEVICE constexpr Index period(Boundary boundary, Index extent) {
  if (boundary == Boundary::wrap) return extent;
  if (boundary == Boundary::reflect) return 2 * extent;
  return boundary == Boundary::mirror ? 2 * extent - 2 : 0;
}

/// The cell that stands for `index`, however far outside it lies. Where the boundary has no
/// images it is the nearest, which is safe to read.
template <class Index>
KP_HOST_DEVICE constexpr Index fold(Boundary boundary, Index index, Index extent) {
  const Index cycle = period(boundary, extent);
  if (cycle == 0) return index < 0 ? 0 : index < extent ? index : extent - 1;
  const Index rest = index % cycle;
  const Index phase = rest < 0 ? rest + cycle : rest;
  return phase < extent ? phase : cycle - phase - (boundary == Boundary::reflect ? 1 : 0);
}

/// fold() without its division, for a negative index that is less than one extent outside.
template <class Index>
KP_HOST_DEVICE constexpr Index fold_before(Boundary boundary, Index index, Index extent) {
  if (boundary == Boundary::wrap) return index + extent;
  if (boundary == Boundary::reflect) return -1 - index;
  return boundary == Boundary::mirror ? -index : 0;
}

/// The same past the far edge, which is the near one counted backwards.
template <class Index>
KP_HOST_DEVICE constexpr Index fold_after(Boundary boundary, Index index, Index extent) {
  return extent - 1 - fold_before<Index>(boundary, extent - 1 - index, extent);
}

/// What resolve() gives for a position that stands for no cell.
inline constexpr Int64 outside = -1;

/// As fold(), but `outside` where the boundary has no images, and quick inside the axis.
KP_HOST_DEVICE constexpr Int64 resolve(Boundary boundary, Int64 index, Int64 extent) {
  if (index >= 0 && index < extent) return index;
  return has_images(boundary) ? fold(boundary, index, extent) : outside;
}

/// The cell `offset` away from the cell `index`. It tests only the edge that it moves toward, so a
/// constant offset costs one comparison. Clears `inside` where resolve() would give `outside`.
/// Under `wrap`, the offset is at most the extent.
template <Boundary boundary, class Index>
KP_HOST_DEVICE constexpr Index neighbour(Index index, Index offset, Index extent, bool& inside) {
  const Index moved = index + offset;
  const bool within = offset == 0 || (offset < 0 ? moved >= 0 : moved < extent);
  if (!has_images(boundary)) inside = inside && within;
  const Index beyond = period(boundary, extent) == 0 ? (offset < 0 ? 0 : extent - 1)
                       : boundary == Boundary::wrap  ? moved + (offset < 0 ? extent : -extent)
                                                     : fold(boundary, moved, extent);
  return within ? moved : beyond;
}

}  // namespace kp
