// `precision: tf32` with no copies, for products too small to repay those. wgmma can read 32-bit
// values from shared memory only along k, but from registers however they lay. So the operands
// change places: b's columns go through registers as the tile's 128 rows, and a's rows, which must
// run along k, are its columns. TMA rounds both as it loads them.
#pragma once

#include "hopper/arguments.cuh"
#include "hopper/mma.cuh"
#include "hopper/ring.cuh"

namespace matmul {

template <int tile_width>
class Tf32Product {
public:
  using Element = float;
  using Stored = float;
  static constexpr int width = tile_width;
  static constexpr int planes = 1;
  static constexpr int depth = step_bytes / sizeof(Stored);
  static constexpr bool is_transposed = true;

  // A lane's two rows may be any. These are neighbours, and free of bank conflicts across k.
  __device__ Tf32Product(const Arguments<float>& arguments, int warp, ptx::Address)
      : arguments_(arguments),
        line_(warp / 2 * 32 + warp % 2 * 8 + lane() / 4 % 2 * 2 + lane() / 8 % 2 * 16 + lane() / 16 * 4) {}

  __device__ void run(const Task& task, int steps, Ring<width, planes>& ring) const {
    float sums[width / 2]{};
    arguments_.a.along_k ? multiply<true>(sums, steps, ring) : multiply<false>(sums, steps, ring);
    const Sink<float> sink(arguments_.job, task.batch, task.slice);
    constexpr int together = 8;
    // An epilogue's code is long, so then the loop stays rolled.
    constexpr int unrolled = has_epilogue ? 1 : width / 4 / together;
#pragma unroll unrolled
    for (int first = 0; first < width / 4; first += together) {
      float pairs[together][2];
#pragma unroll
      for (int i = 0; i < width / 4; ++i) {  // registers cannot be indexed at run time
        if (i / together * together != first) continue;
        pairs[i % together][0] = sums[i / 2 * 4 + i % 2];
        pairs[i % together][1] = sums[i / 2 * 4 + i % 2 + 2];
      }
      const int row = task.column + first * 4 + lane() % 4 * 2;
      sink.write_runs(pairs, [&](int i) { return int2{row + i / 2 * 8 + i % 2, task.row + line_}; });
    }
  }

  __device__ void finish() const {}

private:
  static __device__ int lane() { return threadIdx.x % 32; }

  template <bool along_k>
  __device__ float2 read_pair(ptx::Address tile, int k) const {
    if (!along_k) return ptx::load_floats(tile + ptx::swizzled(line_ / 32 * 32 + k, line_ % 32 * 4));
    return {ptx::load_float(tile + ptx::swizzled(line_, k * 4)), ptx::load_float(tile + ptx::swizzled(line_ + 1, k * 4))};
  }

  template <bool along_k>
  __device__ void multiply(float (&sums)[width / 2], int steps, Ring<width, planes>& ring) const {
#pragma unroll 1
    for (; steps > 0; --steps, ring.advance()) {
      ring.await_full();
      float2 pairs[depth / 4];
#pragma unroll
      for (int i = 0; i < depth / 4; ++i) pairs[i] = read_pair<along_k>(ring.a(), i * 4 + lane() % 4);
      const std::uint64_t b = ptx::descriptor(ring.b());
      ptx::wgmma_begin();
#pragma unroll
      for (int i = 0; i < depth / 8; ++i) {
        const float4 a{pairs[2 * i].x, pairs[2 * i].y, pairs[2 * i + 1].x, pairs[2 * i + 1].y};
        ptx::wgmma_tf32(sums, kp::bits_as<uint4>(a), ptx::advanced(b, i * 32));
      }
      ptx::wgmma_commit();
      ptx::wgmma_wait<0>();
      ptx::pin(sums);
      ring.release(ring.stage());
    }
  }

  const Arguments<float>& arguments_;
  int line_;
};

}  // namespace matmul
