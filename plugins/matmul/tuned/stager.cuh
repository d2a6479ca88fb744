// Carries one operand from global memory, through registers, into shared memory, a step of k at a
// time. Whichever way the operand lies, it arrives as `depth` rows of `lines` values.
#pragma once

#include "tuned/job.cuh"

namespace matmul {

template <class T>
struct alignas(sizeof(T) == 2 ? 8 : 16) Quad {
  T values[4];
};

/// Each group of four rows starts a little later than the last, which spreads the stores of a
/// transposing warp over all the banks.
template <class Sum, int lines, int depth>
struct alignas(16) Panel {
  static constexpr int skew = 128 / depth;
  Sum values[depth * lines + 32];

  __device__ Sum* row(int k) { return values + k * lines + k / 4 * skew; }
};

template <class T, int lines, int depth, int threads>
class Stager {
public:
  using Sum = kp::Compute<T>;

  /// `corner` is the tile's first element. One of the strides is 1.
  __device__ Stager(const T* corner, Int64 line_stride, Int64 k_stride, Int64 lines_left)
      : along_k_(k_stride == 1),
        line_(along_k_ ? threadIdx.x / (depth / 4) : threadIdx.x % (lines / 4) * 4),
        k_(along_k_ ? threadIdx.x % (depth / 4) * 4 : threadIdx.x / (lines / 4)),
        lines_left_(static_cast<int>(min(lines_left, Int64{lines}))),
        next_(corner + line_ * line_stride + k_ * k_stride),
        hop_(along_k_ ? line_hop * line_stride : k_hop * k_stride),
        advance_(depth * k_stride) {
    const auto pitch = (along_k_ ? line_stride : k_stride) * sizeof(T);
    whole_quads_ = lines_left >= lines &&
                   (reinterpret_cast<std::size_t>(corner) | pitch) % alignof(Quad<T>) == 0;
  }

  /// Starts the loads of the next step, of which `k_left` exists. Zeros stand for the rest.
  __device__ void fetch(int k_left) {
    if (idle()) return;
    if (whole_quads_ && k_left == depth) {
#pragma unroll
      for (int i = 0; i < quads; ++i)
        held_[i] = *reinterpret_cast<const Quad<T>*>(next_ + i * hop_);
    } else {
#pragma unroll
      for (int i = 0; i < quads; ++i) {
        const int present = along_k_ ? (line_ + i * line_hop < lines_left_ ? k_left - k_ : 0)
                                     : (k_ + i * k_hop < k_left ? lines_left_ - line_ : 0);
#pragma unroll
        for (int j = 0; j < 4; ++j) held_[i].values[j] = j < present ? next_[i * hop_ + j] : T{};
      }
    }
    next_ += advance_;
  }

  __device__ void stash(Panel<Sum, lines, depth>& panel) const {
    if (idle()) return;
    if (along_k_) {
      Sum* const first = panel.row(k_) + line_;
#pragma unroll
      for (int i = 0; i < quads * 4; ++i)
        first[i % 4 * lines + i / 4 * line_hop] = held(i / 4, i % 4);
    } else {
#pragma unroll
      for (int i = 0; i < quads; ++i) {
        *reinterpret_cast<Quad<Sum>*>(panel.row(k_ + i * k_hop) +
                                      line_) = {{held(i, 0), held(i, 1), held(i, 2), held(i, 3)}};
      }
    }
  }

private:
  static constexpr int all_quads = lines * depth / 4;
  static constexpr int quads = kp::ceil_div(all_quads, threads);
  // From one of a thread's quads to its next.
  static constexpr int line_hop = threads / (depth / 4);
  static constexpr int k_hop = threads / (lines / 4);
  static_assert(quads == 1 || all_quads % threads == 0);

  __device__ bool idle() const { return all_quads < threads && threadIdx.x >= all_quads; }
  __device__ Sum held(int quad, int i) const { return kp::cast<Sum>(held_[quad].values[i]); }

  bool along_k_;
  bool whole_quads_;
  int line_;
  int k_;
  int lines_left_;
  const T* next_;
  Int64 hop_;
  Int64 advance_;
  Quad<T> held_[quads];
};

}  // namespace matmul
