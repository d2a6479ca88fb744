// The one tensor-core kernel. A block stays on its multiprocessor and works through tiles. A
// producer warpgroup has TMA fill a ring of stages, running ahead into the next tile, while a
// consumer warpgroup multiplies each 64 rows. The Method says how they do.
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
using RingOf = typename Method::Stages;

inline constexpr int kernel_shared_bytes =
    swizzle_period + ring_bytes + outbox_bytes + barrier_bytes;

template <class Method>
__device__ int steps_of(const Job<typename Method::Element>& job, const Task& task) {
  return (static_cast<int>(job.slice_length(task.slice)) + Method::depth - 1) / Method::depth;
}

// A warp takes longer over a step's instructions than TMA over a narrow tile's loads. So four share
// them: two for each operand, which take a plane each, or else every other box. And whatever can be
// is worked out before the first step.
template <class Method>
__device__ void produce(const Arguments<typename Method::Element>& arguments, RingOf<Method> ring,
                        int producer) {
  using Stages = RingOf<Method>;
  constexpr int most_boxes =
      Method::planes == 2 ? 1 : kp::ceil_div(Stages::most_lines_across_k, 2 * Method::depth);
  const auto& job = arguments.job;
  const bool of_a = producer < 2;
  const Source& source = of_a ? arguments.a : arguments.b;
  const int lines = of_a ? Method::height : Method::width;
  const int rows = source.along_k ? lines : kp::round_up(lines, Method::depth);
  const int plane = Method::planes == 2 ? producer % 2 : 0;
  // A row of the cluster shares a's tile, and a column b's.
  const Schedule::Seat seat = arguments.schedule.seat();
  const int sharer = of_a ? seat.column : seat.row;
  const bool shares = source.sharers > 1;
  const unsigned receivers = source.first_sharers
                             << (of_a ? seat.row : seat.column * source.sharers);
  const int turn = (Method::planes == 2 ? 0 : producer % 2 * source.sharers) + sharer;
  const int first = turn * source.box_rows;
  const int hop = 2 / Method::planes * source.sharers * source.box_rows;
  const unsigned place =
      of_a ? plane * Stages::a_plane_bytes : Stages::b_offset + plane * Stages::b_plane_bytes;
  const int2 move = source.along_k ? int2{Method::depth, 0} : int2{0, Method::depth};
  const int expected =
      Method::planes * step_bytes *
      (Method::height +
       (arguments.b.along_k ? Method::width : kp::round_up(Method::width, Method::depth)));
  if (first >= rows) return;

  arguments.schedule.for_each_task([&](const Task& task) {
    const int first_line = of_a ? task.row : task.column;
    const int matrix =
        plane * source.matrices +
        (of_a != Method::is_transposed ? job.matrix_of_a(task.batch) : job.matrix_of_b(task.batch));
    const int k = static_cast<int>(job.slice_start(task.slice));
    int3 corners[most_boxes];
#pragma unroll
    for (int i = 0; i < most_boxes; ++i) {
      const int row = first + i * hop;
      const int own_k = source.along_k ? 0 : row & (Method::depth - 1);
      // A box of zeros would be slow, and any other will do for sums that are never stored.
      const int line = first_line + row - own_k < source.lines ? first_line + row - own_k : 0;
      corners[i] = source.along_k ? int3{k, line, matrix} : int3{line, k + own_k, matrix};
    }
    int steps = steps_of<Method>(job, task);
    join_chain();
#pragma unroll 1
    for (; steps > 0; --steps, ring.advance()) {
      const ptx::Address full = ring.await_empty();
      if (kp::tma::elect_one()) {
#pragma unroll
        for (int i = 0; i < most_boxes; ++i) {
          if (i > 0 && first + i * hop >= rows) break;
          const ptx::Address box = ring.a() + place + (first + i * hop) * step_bytes;
          shares ? kp::tma::multicast_box(box, source.map, corners[i], full, receivers)
                 : kp::tma::load_box(box, source.map, corners[i], full);
        }
        if (producer == 0) kp::tma::barrier_arrive_expecting(full, expected);
      }
#pragma unroll
      for (int3& corner : corners) corner.x += move.x, corner.y += move.y;
    }
  });
  if (producer == 0) ring.await_all_empty();
}

template <class Method>
__global__ void __launch_bounds__(kernel_threads, 1) multiply_on_tensor_cores(
    const __grid_constant__ Arguments<typename Method::Element> arguments) {
  const ptx::Address stages =
      (ptx::address_of(kp::dynamic_shared<char>()) + swizzle_period - 1) & ~(swizzle_period - 1U);
  const ptx::Address outboxes = stages + ring_bytes;
  RingOf<Method> ring(stages, outboxes + outbox_bytes, arguments.schedule.cluster_blocks());
  if (threadIdx.x == 0) {
    kp::tma::prefetch_map(arguments.a.map);
    kp::tma::prefetch_map(arguments.b.map);
    ring.initialise();
  } else if (threadIdx.x >= warpgroup_threads) {
    arguments.prefetch.start(arguments.job, threadIdx.x - warpgroup_threads, consumer_warps * 32);
  }
  __syncthreads();
  ptx::cluster_meet();

  // The shuffle tells the compiler that the whole warp agrees.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0) - warpgroup_threads / 32;
  if (warp < 0) {
    ptx::shrink_registers<40>();
    produce<Method>(arguments, ring, warp + 4);
  } else if (warp < RingOf<Method>::warps) {
    ptx::grow_registers<232>();
    Method method(arguments, warp, outboxes + warp * boxes_per_warp * box_bytes);
    arguments.schedule.for_each_task([&](const Task& task) {
      join_chain();  // only now, so that the previous kernel hides the schedule's arithmetic
      method.run(task, steps_of<Method>(arguments.job, task), ring);
    });
    method.finish();
  }
}

}  // namespace matmul
