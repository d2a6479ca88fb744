// Products that reuse next to nothing, and so run at the speed of memory: matrix by vector, and
// stacks of tiny matrices. Each element of the result is one dot product, shared by a team of
// threads. The job is tall, so a is the larger operand. Short runs of terms are added up in
// 64 bits, which keeps the error of a long sum at that of a short one.
#pragma once

#include "tuned/chain.cuh"
#include "tuned/job.cuh"

namespace matmul {

/// The sum over `team` neighbouring threads, a power of two, in the first of them. Every thread
/// of the block must call it.
template <class Sum>
__device__ Sum team_sum(Sum value, int team) {
  __shared__ Sum warp_sums[dots_block_threads / 32];
  for (int lanes = min(team, 32) / 2; lanes > 0; lanes /= 2) {
    value += __shfl_down_sync(~0U, value, lanes);
  }
  if (team <= 32) return value;
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x % team != 0) return value;
#pragma unroll 1
  for (int warp = 1; warp < team / 32; ++warp) value += warp_sums[threadIdx.x / 32 + warp];
  return value;
}

// A member's share of two contiguous lines, in 16-byte packets. Nothing of a is read twice.
template <class T>
__device__ kp::Wide<T> dot_of_packets(const T* a, const T* b, Int64 packets, int member, int team) {
  using Sum = kp::Compute<T>;
  using Values = Packet<T, 16 / sizeof(T)>;
  constexpr int in_flight = 4;
  kp::Wide<T> total = 0;
#pragma unroll 1
  for (Int64 first = member; first < packets; first += in_flight * team) {
    Sum sums[in_flight]{};
    int4 from_a[in_flight]{};
    int4 from_b[in_flight]{};
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      if (first + i * team >= packets) continue;
      from_a[i] = __ldcs(reinterpret_cast<const int4*>(a) + first + i * team);
      from_b[i] = __ldg(reinterpret_cast<const int4*>(b) + first + i * team);
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const auto x = kp::bits_as<Values>(from_a[i]);
      const auto y = kp::bits_as<Values>(from_b[i]);
#pragma unroll
      for (int j = 0; j < 16 / sizeof(T); ++j) {
        sums[i] = multiply_add(kp::cast<Sum>(x.values[j]), kp::cast<Sum>(y.values[j]), sums[i]);
      }
    }
    total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  return total;
}

template <class T>
__device__ kp::Wide<T> dot_of_strided(const T* a, Int64 a_step, const T* b, Int64 b_step,
                                      Int64 terms) {
  using Sum = kp::Compute<T>;
  constexpr int in_flight = 8;
  kp::Wide<T> total = 0;
#pragma unroll 1
  for (; terms >= in_flight; terms -= in_flight) {
    T from_a[in_flight];
    T from_b[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i, a += a_step, b += b_step) from_a[i] = *a, from_b[i] = *b;
    Sum group = 0;
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      group = multiply_add(kp::cast<Sum>(from_a[i]), kp::cast<Sum>(from_b[i]), group);
    total += group;
  }
#pragma unroll 1
  for (; terms > 0; --terms, a += a_step, b += b_step) {
    total = multiply_add(kp::cast<kp::Wide<T>>(*a), kp::cast<kp::Wide<T>>(*b), total);
  }
  return total;
}

// The grid's y is the slice of k.
template <class T>
__global__ void __launch_bounds__(dots_block_threads, 4)
    multiply_dots(const __grid_constant__ Job<T> job, int team) {
  const int team_bits = __ffs(team) - 1;
  const int member = threadIdx.x & (team - 1);
  const Int64 wanted = (Int64{blockIdx.x} * dots_block_threads + threadIdx.x) >> team_bits;
  const Int64 element = min(wanted, job.elements() - 1);  // spare threads stay for the barrier
  const Int64 line = element / job.n;
  const Int64 batch = line / job.m;
  const Int64 row = line - batch * job.m;
  const Int64 column = element - line * job.n;
  const Int64 start = job.slice_start(blockIdx.y);
  const Int64 length = job.slice_length(blockIdx.y);
  const T* const a = job.a_of(batch).data + row * job.a.row + start * job.a.column;
  const T* const b = job.b_of(batch).data + column * job.b.column + start * job.b.row;
  join_chain();

  const auto addresses = reinterpret_cast<std::size_t>(a) | reinterpret_cast<std::size_t>(b);
  const bool in_packets =
      job.a.column == 1 && job.b.row == 1 && (addresses | length * sizeof(T)) % 16 == 0;
  const kp::Wide<T> share =
      in_packets
          ? dot_of_packets(a, b, length * sizeof(T) / 16, member, team)
          : dot_of_strided(a + member * job.a.column, team * job.a.column, b + member * job.b.row,
                           team * job.b.row, (length - member + team - 1) >> team_bits);
  const kp::Compute<T> sum[] = {static_cast<kp::Compute<T>>(team_sum(share, team))};
  if (member == 0 && wanted == element) Sink<T>(job, batch, blockIdx.y).write(sum, row, 1, column);
}

}  // namespace matmul
