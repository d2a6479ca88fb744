// Loads from global memory straight into registers, in quads whichever way an operand lies.
#pragma once

#include "tuned/stager.cuh"

namespace matmul {

/// A lane's share of one operand: `lines` neighbouring lines, by four of k.
template <class T, int lines>
class LaneReader {
public:
  struct Held {
    Quad<T> quads[lines];
  };

  /// `corner` is the tile's first element. One of the strides is 1.
  __device__ LaneReader(const T* corner, Int64 line_stride, Int64 k_stride, Int64 lines_left,
                        int first_line)
      : across_(lines == 4 && k_stride != 1),
        lines_left_(static_cast<int>(min(lines_left, Int64{first_line + lines})) - first_line),
        first_(corner + first_line * line_stride),
        line_stride_(line_stride),
        k_stride_(k_stride) {
    const auto pitch = (across_ ? k_stride : line_stride) * sizeof(T);
    in_quads_ = (across_ || k_stride == 1) && lines_left_ >= lines &&
                (reinterpret_cast<std::size_t>(corner) | pitch) % alignof(Quad<T>) == 0;
  }

  __device__ bool is_in_quads() const { return in_quads_; }

  /// Starts the loads from `k` on, where they are in quads and meet no edge.
  __device__ Held fetch_quads(Int64 k) const {
    Held held;
#pragma unroll
    for (int i = 0; i < lines; ++i)
      held.quads[i] = *reinterpret_cast<const Quad<T>*>(first_ + k * k_stride_ + i * hop());
    return held;
  }

  /// Zeros stand for what lies past an edge.
  __device__ Held fetch(Int64 k, Int64 k_end) const {
    if (in_quads_ && k + 4 <= k_end) return fetch_quads(k);
    Held held;
    const T* const from = first_ + k * k_stride_;
    const int k_left = static_cast<int>(min(k_end - k, Int64{4}));
#pragma unroll
    for (int i = 0; i < lines; ++i) {
      const int present = across_ ? (i < k_left ? lines_left_ : 0) : (i < lines_left_ ? k_left : 0);
      const Int64 step = lines == 4 ? 1 : k_stride_;
#pragma unroll
      for (int j = 0; j < 4; ++j)
        held.quads[i].values[j] = j < present ? from[i * hop() + j * step] : 0;
    }
    return held;
  }

  __device__ T at(const Held& held, int line, int k) const {
    const T along = held.quads[line].values[k];
    return across_ ? held.quads[k % lines].values[line] : along;
  }

private:
  __device__ Int64 hop() const { return across_ ? k_stride_ : line_stride_; }

  bool across_;  ///< each quad holds four lines, not four of k
  bool in_quads_;
  int lines_left_;
  const T* first_;
  Int64 line_stride_;
  Int64 k_stride_;
};

}  // namespace matmul
