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

  __device__ ThreeProducts(const Arguments<float>& arguments, int warp, ptx::Address outbox)
      : short_runs_(arguments.short_runs),
        warpgroup_(warp / 4),
        epilogue_(arguments, warp, outbox) {
    if (warpgroup_ == 1) pass_turn();
  }

  __device__ void run(const Task& task, int steps, Ring<width, planes>& ring) {
    epilogue_.look_ahead(task);
    Sums sums{};
    // Shorter runs truncate less, but there are more of them to add.
    if (short_runs_) {
      multiply<depth / 2>(sums, steps, ring);
    } else {
      multiply<depth>(sums, steps, ring);
    }
    epilogue_.write(sums, task);
  }

  __device__ void finish() const {
    if (warpgroup_ == 0) await_turn();  // takes up the last one passed
    epilogue_.finish();
  }

private:
  using Sums = float[width / 2];
  using Stages = Ring<width, planes>;

  // Barrier 0 belongs to __syncthreads.
  __device__ void await_turn() const { ptx::named_sync(1 + warpgroup_, consumer_warps * 32); }
  __device__ void pass_turn() const { ptx::named_arrive(2 - warpgroup_, consumer_warps * 32); }

  // a's high plane serves two products, and shared memory is the bottleneck, so it is read once,
  // into registers.
  template <int length>
  __device__ void start_run(Sums& run, const Stages& ring, int first_k) const {
    constexpr int parts = length / 16;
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
      ptx::wgmma<Stored>(run, ptx::advanced(a_low, along(i)), ptx::advanced(b_high, along(i)),
                         i > 0);
      ptx::wgmma(run, a_high[i], ptx::advanced(b_low, along(i)));
    }
#pragma unroll
    for (int i = 0; i < parts; ++i) ptx::wgmma(run, a_high[i], ptx::advanced(b_high, along(i)));
    ptx::wgmma_commit();
    pass_turn();
  }

  template <int run_length>
  __device__ void multiply(Sums& sums, int steps, Stages& ring) const {
    Sums run;
    if constexpr (has_epilogue) {
#pragma unroll
      for (float& sum : run) sum = 0;  // as in OneProduct
    }
#pragma unroll 1
    for (; steps > 0; --steps, ring.advance()) {
      ring.await_full();
#pragma unroll
      for (int k = 0; k < depth; k += run_length) {
        start_run<run_length>(run, ring, k);
        ptx::wgmma_wait<0>();
        ptx::pin(run);
        if (k + run_length == depth) ring.release(ring.stage());
#pragma unroll
        for (int i = 0; i < width / 2; ++i) sums[i] += run[i];
      }
    }
  }

  bool short_runs_;
  int warpgroup_;
  Epilogue<float, width> epilogue_;
};

}  // namespace matmul
