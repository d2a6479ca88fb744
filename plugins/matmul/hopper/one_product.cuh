// 16-bit floats, and float32 rounded to float16 for `precision: tf32`: the tensor cores sum all
// of k. Each warpgroup takes 64 rows, and queues a step before the last one has finished.
//
// A tile's width can be fitted closely to the result, but TMA loads it exactly only from an operand
// that runs along k. As a rule that is a, so `transposed` has the operands change places.
#pragma once

#include "hopper/epilogue.cuh"
#include "hopper/ring.cuh"
#include "hopper/transposing_epilogue.cuh"

namespace matmul {

template <class T, int tile_height, int tile_width, bool transposed>
class OneProduct {
public:
  using Element = T;
  using Stored = std::conditional_t<std::is_same_v<T, float>, kp::Half, T>;
  static constexpr int height = tile_height;
  static constexpr int width = tile_width;
  static constexpr int planes = 1;
  static constexpr int depth = step_bytes / sizeof(Stored);
  static constexpr bool is_transposed = transposed;
  /// Or the plan would not take this tile.
  static constexpr bool has_b_along_k = transposed || width % 32 != 0;
  using Stages = Ring<width, planes, has_b_along_k, height>;

  __device__ OneProduct(const Arguments<T>& arguments, int warp, ptx::Address outbox)
      : arguments_(arguments),
        a_offset_(warp / 4 * 64 * step_bytes),
        epilogue_(arguments, warp, outbox) {}

  __device__ void run(const Task& task, int steps, Stages& ring) {
    epilogue_.look_ahead(task);
    // The operands' layouts are part of the instruction. Copies of float32 all run along k.
    float sums[width / 2];
    if constexpr (has_epilogue) {
      // wgmma seems to read them, which would keep the last tile's registers from its epilogue.
#pragma unroll
      for (float& sum : sums) sum = 0;
    }
    if (std::is_same_v<T, float> || (arguments_.a.along_k && arguments_.b.along_k)) {
      multiply<true, true>(sums, steps, ring);
    } else if (has_b_along_k || arguments_.b.along_k) {
      multiply<false, true>(sums, steps, ring);
    } else if (arguments_.a.along_k) {
      multiply<true, false>(sums, steps, ring);
    } else {
      multiply<false, false>(sums, steps, ring);
    }
    epilogue_.write(sums, task);
  }

  __device__ void finish() const { epilogue_.finish(); }

private:
  // How far on the next 16 of k lie.
  static constexpr unsigned hop(bool along_k) { return along_k ? 32 : 16 * 128; }

  template <bool a_along_k, bool b_along_k>
  __device__ void multiply(float (&sums)[width / 2], int steps, Stages& ring) const {
    int previous = 0;
    int step = 0;
#pragma unroll 1
    do {
      const std::uint64_t a = ptx::descriptor(ring.a() + a_offset_);
      const std::uint64_t b = ptx::descriptor(ring.b());
      ring.await_full();
      ptx::wgmma_begin();
#pragma unroll
      for (int i = 0; i < depth / 16; ++i) {
        ptx::wgmma<Stored, a_along_k, b_along_k>(sums, ptx::advanced(a, i * hop(a_along_k)),
                                                 ptx::advanced(b, i * hop(b_along_k)),
                                                 step > 0 || i > 0);
      }
      ptx::wgmma_commit();
      ptx::wgmma_wait<1>();
      if (step > 0) ring.release(previous);
      previous = ring.stage();
      ring.advance();
    } while (++step < steps);
    ptx::wgmma_wait<0>();
    ptx::pin(sums);
    ring.release(previous);
  }

  const Arguments<T>& arguments_;
  unsigned a_offset_;
  std::conditional_t<transposed, TransposingEpilogue<T, width>, Epilogue<T, width>> epilogue_;
};

}  // namespace matmul
