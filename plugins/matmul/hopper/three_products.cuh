// Full float32 from float16 planes: a b = high high + (low high + high low), less a negligible
// low low. The tensor cores truncate as they add, so they sum only a short run of k, small terms
// first, and each run is then added to the float32 sums with proper rounding.
// The warpgroups take turns: one adds while the other multiplies.
#pragma once

#include "hopper/epilogue.cuh"
#include "hopper/ring.cuh"

namespace matmul {

template <int tile_width>
class ThreeProducts {
public:
  using Element = float;
  using Stored = kp::Half;
  static constexpr int height = tensor_tile_rows;
  static constexpr int width = tile_width;
  static constexpr int planes = 2;
  static constexpr int depth = step_bytes / sizeof(Stored);
  static constexpr bool is_transposed = false;
  using Stages = Ring<width, planes>;

  __device__ ThreeProducts(const Arguments<float>& arguments, int warp, ptx::Address outbox)
      : runs_(arguments.runs), warpgroup_(warp / 4), epilogue_(arguments, warp, outbox) {
    if (warpgroup_ == 1) pass_turn();
  }

  __device__ void run(const Task& task, int steps, Stages& ring) {
    epilogue_.look_ahead(task);
    Sums sums{};
    // Shorter runs truncate less, but there are more of them to add.
    if (runs_ == Runs::whole_steps) {
      multiply<depth>(sums, steps, ring);
    } else if (width > 64 || runs_ == Runs::half_steps) {
      multiply<depth / 2>(sums, steps, ring);
    } else if constexpr (width == 64) {
      multiply_with_compensation(sums, steps, ring);
    }
    epilogue_.write(sums, task);
  }

  __device__ void finish() const {
    if (warpgroup_ == 0) await_turn();  // takes up the last one passed
    epilogue_.finish();
  }

private:
  using Sums = float[width / 2];

  // Barrier 0 belongs to __syncthreads.
  __device__ void await_turn() const { ptx::named_sync(1 + warpgroup_, consumer_warps * 32); }
  __device__ void pass_turn() const { ptx::named_arrive(2 - warpgroup_, consumer_warps * 32); }

  // a's high plane serves two products, and shared memory is the bottleneck, so it is read once,
  // into registers. Of several runs, the first adds to what its registers hold.
  template <int length, int count>
  __device__ void start_runs(Sums (&runs)[count], const Stages& ring, int first_k) const {
    constexpr int parts = count * length / 16;
    constexpr int each = length / 16;
    const auto along = [&](int part) { return (first_k + part * 16) * sizeof(Stored); };
    const ptx::Address a = ring.a() + warpgroup_ * 64 * step_bytes;
    const std::uint64_t a_low = ptx::descriptor(a + Stages::a_plane_bytes);
    const std::uint64_t b_high = ptx::descriptor(ring.b());
    const std::uint64_t b_low = ptx::advanced(b_high, Stages::b_plane_bytes);
    const unsigned row = threadIdx.x / 32 % 4 * warp_rows + threadIdx.x % 16;
    uint4 a_high[parts];
#pragma unroll
    for (int i = 0; i < parts; ++i) {
      a_high[i] = ptx::load_matrices(a + ptx::swizzled(row, along(i) + threadIdx.x / 16 % 2 * 16));
    }

    await_turn();
    ptx::wgmma_begin();
#pragma unroll
    for (int i = 0; i < parts; ++i) {
      ptx::wgmma<Stored>(runs[i / each], ptx::advanced(a_low, along(i)),
                         ptx::advanced(b_high, along(i)), i % each > 0 || (count > 1 && i == 0));
      ptx::wgmma(runs[i / each], a_high[i], ptx::advanced(b_low, along(i)));
    }
#pragma unroll
    for (int i = 0; i < parts; ++i)
      ptx::wgmma(runs[i / each], a_high[i], ptx::advanced(b_high, along(i)));
    ptx::wgmma_commit();
    pass_turn();
  }

  template <int run_length>
  __device__ void multiply(Sums& sums, int steps, Stages& ring) const {
    Sums runs[1];
    Sums& run = runs[0];
    if constexpr (has_epilogue) {
#pragma unroll
      for (float& sum : run) sum = 0;  // as in OneProduct
    }
#pragma unroll 1
    for (; steps > 0; --steps, ring.advance()) {
      ring.await_full();
#pragma unroll
      for (int k = 0; k < depth; k += run_length) {
        start_runs<run_length>(runs, ring, k);
        ptx::wgmma_wait<0>();
        ptx::pin(run);
        if (k + run_length == depth) ring.release(ring.stage());
#pragma unroll
        for (int i = 0; i < width / 2; ++i) sums[i] += run[i];
      }
    }
  }

  // The most accurate way, for which only a narrow tile has the registers. Each run is as short as
  // wgmma allows. What a sum loses in rounding starts the next run, as in Kahan's summation.
  __device__ void multiply_with_compensation(Sums& sums, int steps, Stages& ring) const {
    Sums runs[4]{};
    Sums& lost = runs[0];
#pragma unroll 1
    for (; steps > 0; --steps, ring.advance()) {
      ring.await_full();
      start_runs<depth / 4>(runs, ring, 0);
      ptx::wgmma_wait<0>();
#pragma unroll
      for (Sums& run : runs) ptx::pin(run);
      ring.release(ring.stage());
#pragma unroll
      for (int i = 0; i < width / 2; ++i) {
        const float addend = (runs[0][i] + runs[1][i]) + (runs[2][i] + runs[3][i]);
        const float sum = sums[i] + addend;
        lost[i] = addend - (sum - sums[i]);
        sums[i] = sum;
      }
    }
#pragma unroll
    for (int i = 0; i < width / 2; ++i) sums[i] += lost[i];
  }

  Runs runs_;
  int warpgroup_;
  Epilogue<float, width> epilogue_;
};

}  // namespace matmul
