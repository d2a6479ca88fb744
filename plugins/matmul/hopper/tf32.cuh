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
  static constexpr int height = tensor_tile_rows;
  static constexpr int width = tile_width;
  static constexpr int planes = 1;
  static constexpr int depth = step_bytes / sizeof(Stored);
  static constexpr bool is_transposed = true;

  __device__ Tf32Product(const Arguments<float>& arguments, int warp, ptx::Address)
      : arguments_(arguments), first_line_(warp / 2 * 32 + warp % 2 * 8) {}

  __device__ void run(const Task& task, int steps, Ring<width, planes, is_transposed>& ring) const {
    float sums[width / 2]{};
    arguments_.a.along_k ? multiply<true>(sums, steps, ring) : multiply<false>(sums, steps, ring);
    const Sink<float> sink(arguments_.job, task.batch, task.slice);
    const bool swaps = arguments_.a.along_k && is_backwards(lane() / 4) != 0;
    constexpr int together = 8;
    // An epilogue's code is long, so then the loop stays rolled.
    constexpr int unrolled = has_epilogue ? 1 : width / 4 / together;
#pragma unroll unrolled
    for (int first = 0; first < width / 4; first += together) {
      float pairs[together][2];
#pragma unroll
      for (int i = 0; i < width / 4; ++i) {  // registers cannot be indexed at run time
        if (i / together * together != first) continue;
        const float upper = sums[i / 2 * 4 + i % 2];
        const float lower = sums[i / 2 * 4 + i % 2 + 2];
        pairs[i % together][0] = swaps ? lower : upper;
        pairs[i % together][1] = swaps ? upper : lower;
      }
      const int2 corner{task.column + first * 4 + lane() % 4 * 2, task.row + line_of(lane() / 4)};
      sink.write_runs(pairs, corner, [](int i) { return int2{i / 2 * 8 + i % 2, 0}; });
    }
  }

  __device__ void finish() const {}

private:
  static __device__ int lane() { return threadIdx.x % 32; }

  // A lane's two rows may be any. These are neighbours, for the stores, and meet no bank twice;
  // along k that takes some lanes reading the pair backwards.
  __device__ int line_of(int group) const {
    return first_line_ + group % 2 * 2 + group / 2 % 2 * 16 + group / 4 * 4;
  }
  static __device__ int is_backwards(int group) { return group / 2 % 2; }

  /// What wgmma takes for 8 of k.
  template <bool along_k>
  __device__ uint4 read(ptx::Address tile, int k) const {
    if (along_k) {
      const int line = line_of(lane() % 8) + (lane() / 8 % 2 ^ is_backwards(lane() % 8));
      return ptx::load_matrices(tile + ptx::swizzled(line, (k + lane() / 16 * 4) * 4));
    }
    const int line = line_of(lane() / 4);
    const auto pair = [&](int own) {
      return ptx::load_floats(tile + ptx::swizzled(line / 32 * 32 + k + own, line % 32 * 4));
    };
    const float2 near = pair(lane() % 4);
    const float2 far = pair(lane() % 4 + 4);
    return kp::bits_as<uint4>(float4{near.x, near.y, far.x, far.y});
  }

  template <bool along_k>
  __device__ void multiply(float (&sums)[width / 2], int steps,
                           Ring<width, planes, is_transposed>& ring) const {
#pragma unroll 1
    for (; steps > 0; --steps, ring.advance()) {
      ring.await_full();
      uint4 a[depth / 8];
#pragma unroll
      for (int i = 0; i < depth / 8; ++i) a[i] = read<along_k>(ring.a(), i * 8);
      const std::uint64_t b = ptx::descriptor(ring.b());
      ptx::wgmma_begin();
#pragma unroll
      for (int i = 0; i < depth / 8; ++i) ptx::wgmma_tf32(sums, a[i], ptx::advanced(b, i * 32));
      ptx::wgmma_commit();
      ptx::wgmma_wait<0>();
      ptx::pin(sums);
      ring.release(ring.stage());
    }
  }

  const Arguments<float>& arguments_;
  int first_line_;
};

}  // namespace matmul
