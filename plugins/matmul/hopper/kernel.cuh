// The one tensor-core kernel. A block stays on its multiprocessor and works through tiles of 128
// rows. One producer thread has TMA fill a ring of stages, running ahead into the
// next tile, while two consumer warpgroups multiply. The Method says how they do.
#pragma once

#include "hopper/arguments.cuh"
#include "hopper/ring.cuh"
#include "tuned/chain.cuh"

namespace matmul {

inline constexpr int warpgroup_threads = 128;
inline constexpr int kernel_threads = warpgroup_threads + consumer_warps * 32;
inline constexpr int outbox_bytes = consumer_warps * boxes_per_warp * box_bytes;
inline constexpr int swizzle_period = 1024;

template <class Method>
using RingOf = Ring<Method::width, Method::planes>;

template <class Method>
inline constexpr int kernel_shared_bytes =
    swizzle_period + ring_bytes + outbox_bytes + RingOf<Method>::barrier_bytes;

template <class Method>
__device__ int steps_of(const Job<typename Method::Element>& job, const Task& task) {
  return (static_cast<int>(job.slice_length(task.slice)) + Method::depth - 1) / Method::depth;
}

template <int lines, int planes>
__device__ void load_tile(const Source& source, ptx::Address to, int matrix, int line, int k,
                          ptx::Address barrier) {
  const int first = source.sharers == 2 ? blockIdx.x % 2 * source.box_lines : 0;
#pragma unroll 1
  for (int offset = first; offset < lines; offset += source.sharers * source.box_lines) {
#pragma unroll
    for (int plane = 0; plane < planes; ++plane) {
      const int z = plane * source.matrices + matrix;
      const int3 at = source.along_k ? int3{k, line + offset, z} : int3{line + offset, k, z};
      const ptx::Address box = to + (plane * lines + offset) * step_bytes;
      if (source.sharers == 2) {
        ptx::load_box_for_pair(box, source.map, at, barrier);
      } else {
        ptx::load_box(box, source.map, at, barrier);
      }
    }
  }
}

template <class Method>
__device__ void produce(const Arguments<typename Method::Element>& arguments, RingOf<Method> ring) {
  const auto& job = arguments.job;
  arguments.schedule.for_each_task([&](const Task& task) {
    const int a_matrix = job.matrix_of_a(task.batch);
    const int b_matrix = job.matrix_of_b(task.batch);
    int k = static_cast<int>(job.slice_start(task.slice));
#pragma unroll 1
    for (int steps = steps_of<Method>(job, task); steps > 0; --steps, k += Method::depth) {
      const ptx::Address full = ring.begin_filling();
      load_tile<tensor_tile_rows, Method::planes>(arguments.a, ring.a(), a_matrix, task.row, k,
                                                  full);
      load_tile<Method::width, Method::planes>(arguments.b, ring.b(), b_matrix, task.column, k,
                                               full);
      ring.advance();
    }
  });
}

template <class Method>
__global__ void __launch_bounds__(kernel_threads, 1) multiply_on_tensor_cores(
    const __grid_constant__ Arguments<typename Method::Element> arguments) {
  const ptx::Address stages =
      (ptx::address_of(kp::dynamic_shared<char>()) + swizzle_period - 1) & ~(swizzle_period - 1U);
  const ptx::Address outboxes = stages + ring_bytes;
  RingOf<Method> ring(stages, outboxes + outbox_bytes, arguments.schedule.cluster_blocks());
  if (threadIdx.x == 0) {
    ptx::prefetch_map(arguments.a.map);
    ptx::prefetch_map(arguments.b.map);
    ring.initialise();
  }
  __syncthreads();
  ptx::cluster_meet();
  join_chain();

  // The shuffle tells the compiler that the whole warp agrees.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0) - warpgroup_threads / 32;
  if (warp < 0) {
    ptx::shrink_registers<40>();
    if (warp == -1 && ptx::elect_one()) produce<Method>(arguments, ring);
    __syncwarp();
  } else {
    ptx::grow_registers<232>();
    Method method(arguments, warp, outboxes + warp * boxes_per_warp * box_bytes);
    arguments.schedule.for_each_task(
        [&](const Task& task) { method.run(task, steps_of<Method>(arguments.job, task), ring); });
    method.finish();
  }
  ptx::cluster_meet();  // the other block may still be signalling this one's barriers
}

}  // namespace matmul
