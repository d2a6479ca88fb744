// `precision: tf32` with no copies, for products too small to repay those. wgmma can read 32-bit
// values from shared memory only along k, but from registers however they lay. So the tile's rows
// go through registers, and its columns must run along k: they are b's, or, if `transposed`, a's
// rows. TMA rounds both as it loads them.
#pragma once

#include "hopper/arguments.cuh"
#include "hopper/mma.cuh"
#include "hopper/ring.cuh"

namespace matmul {

template <int tile_height, int tile_width, bool transposed>
class Tf32Product {
public:
  using Element = float;
  using Stored = float;
  static constexpr int height = tile_height;
  static constexpr int width = tile_width;
  static constexpr int planes = 1;
  static constexpr int depth = step_bytes / sizeof(Stored);
  static constexpr bool is_transposed = transposed;
  using Stages = Ring<width, planes, true, height>;

  __device__ Tf32Product(const Arguments<float>& arguments, int warp, ptx::Address)
      : arguments_(arguments), first_line_(warp / 2 * 32 + warp % 2 * 8) {}

  __device__ void run(const Task& task, int steps, Stages& ring) const {
    Sums sums{};
    arguments_.a.along_k ? multiply<true>(sums, steps, ring) : multiply<false>(sums, steps, ring);
    write(sums, task);
  }

  __device__ void finish() const {}

private:
  using Sums = float[width / 2];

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
  __device__ void start_step(Sums& sums, Stages& ring) const {
    ring.await_full();
    uint4 a[depth / 8];
#pragma unroll
    for (int i = 0; i < depth / 8; ++i) a[i] = read<along_k>(ring.a(), i * 8);
    const std::uint64_t b = ptx::descriptor(ring.b());
    ptx::wgmma_begin();
#pragma unroll
    for (int i = 0; i < depth / 8; ++i) ptx::wgmma_tf32(sums, a[i], ptx::advanced(b, i * 32));
    ptx::wgmma_commit();
  }

  template <bool along_k>
  __device__ void multiply_in_turn(Sums& sums, int steps, Stages& ring) const {
#pragma unroll 1
    for (; steps > 0; --steps, ring.advance()) {
      start_step<along_k>(sums, ring);
      ptx::wgmma_wait<0>();
      ptx::pin(sums);
      ring.release(ring.stage());
    }
  }

  // A step reads its rows while the last one is still multiplying. That needs two sets of
  // registers, so steps are written out in pairs. The widest tile has none to spare.
  template <bool along_k>
  __device__ void multiply(Sums& sums, int steps, Stages& ring) const {
    if constexpr (width == 256) return multiply_in_turn<along_k>(sums, steps, ring);
    const auto follow = [&] {
      const int previous = ring.stage();
      ring.advance();
      start_step<along_k>(sums, ring);
      ptx::wgmma_wait<1>();
      ring.release(previous);
    };
    start_step<along_k>(sums, ring);
#pragma unroll 1
    for (; steps > 2; steps -= 2) follow(), follow();
    if (steps == 2) follow();
    ptx::wgmma_wait<0>();
    ptx::pin(sums);
    ring.release(ring.stage());
    ring.advance();
  }

  // A lane holds squares of 2 x 2 sums, eight columns apart, and stores them as pairs along the
  // result's rows.
  __device__ void write(const Sums& sums, const Task& task) const {
    const Sink<float> sink(arguments_.job, task.batch, task.slice);
    const bool swaps = arguments_.a.along_k && is_backwards(lane() / 4) != 0;
    constexpr int together = width % 32 == 0 ? 8 : 4;
    // An epilogue's code is long, so then the loop stays rolled.
    constexpr int unrolled = has_epilogue ? 1 : width / 4 / together;
#pragma unroll unrolled
    for (int first = 0; first < width / 4; first += together) {
      float pairs[together][2];
#pragma unroll
      for (int i = 0; i < width / 2; ++i) {  // registers cannot be indexed at run time
        if (i / 2 / together * together != first) continue;
        const int down = i / 2 % 2;
        const int right = i % 2;
        pairs[i / 4 * 2 % together + (transposed ? right : down)][transposed ? down : right] =
            swaps ? sums[i ^ 2] : sums[i];
      }
      const int row = task.row + line_of(lane() / 4);
      const int column = task.column + first * 4 + lane() % 4 * 2;
      sink.write_runs(pairs, transposed ? int2{column, row} : int2{row, column}, [](int i) {
        return transposed ? int2{i / 2 * 8 + i % 2, 0} : int2{i % 2, i / 2 * 8};
      });
    }
  }

  const Arguments<float>& arguments_;
  int first_line_;
};

}  // namespace matmul
