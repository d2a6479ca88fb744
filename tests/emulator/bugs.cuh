// One mistake a kernel. A comment marks each line that the emulator's report must name.
#pragma once

#include <kernelpipe/cuda.hpp>

namespace bugs {

constexpr int threads = 64;

__device__ inline int thread_index() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void barrier_in_branch(const float* x, float* y, int n) {
  __shared__ float sums[threads];
  sums[threadIdx.x] = thread_index() < n ? x[thread_index()] : 0;
  __syncthreads();
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) {
      sums[threadIdx.x] += sums[threadIdx.x + half];
      __syncthreads();  // barrier_in_branch
    }
  }
  if (thread_index() < n) y[thread_index()] = sums[0];
}

__global__ void barrier_in_bounds_check(const float* x, float* y, int n) {
  __shared__ float tile[threads];
  if (thread_index() < n) {
    tile[threadIdx.x] = x[thread_index()];
    __syncthreads();  // barrier_in_bounds_check
    y[thread_index()] = tile[0];
  }
}

__global__ void two_barriers(const float*, float*, int) {
  if (threadIdx.x % 2 == 0) {  // NOLINT(bugprone-branch-clone)
    __syncthreads();           // two_barriers
  } else {
    __syncthreads();  // two_barriers
  }
}

__global__ void missing_barrier(const float* x, float* y, int n) {
  __shared__ float tile[threads];
  tile[threadIdx.x] = x[thread_index() % n];               // missing_barrier
  const float mirrored = tile[threads - 1 - threadIdx.x];  // missing_barrier
  if (thread_index() < n) y[thread_index()] = mirrored;
}

__global__ void tile_reused_early(const float* x, float* y, int n) {
  __shared__ float tile[threads];
  float sum = 0;
  for (int round = 0; round < n / threads + 1; ++round) {
    tile[threadIdx.x] = x[(round + threadIdx.x) % n];  // tile_reused_early
    __syncthreads();
    sum += tile[(threadIdx.x + 1) % threads];  // tile_reused_early
  }
  if (thread_index() < n) y[thread_index()] = sum;
}

__global__ void warp_in_lockstep(const float* x, float*, int n) {
  __shared__ float sums[threads];
  volatile float* shared = sums;
  shared[threadIdx.x] = x[threadIdx.x % n];
  __syncthreads();
  if (threadIdx.x >= 32) return;
  for (unsigned half = 32; half > 0; half /= 2) {
    shared[threadIdx.x] = shared[threadIdx.x] + shared[threadIdx.x + half];  // warp_in_lockstep
  }
}

__global__ void blocks_share_a_sum(const float* x, float* y, int) {
  if (threadIdx.x == 0) y[0] += x[blockIdx.x];  // blocks_share_a_sum
}

__global__ void atomic_meets_store(const float*, float* y, int) {
  if (threadIdx.x == 0) y[0] = 0;  // atomic_meets_store
  atomicAdd(y, 1.0F);              // atomic_meets_store
}

__global__ void bytes_collide(const float*, float*, int) {
  auto* words = kp::dynamic_shared<unsigned>();
  words[threadIdx.x] = 0;                                                // bytes_collide
  if (threadIdx.x == 9) reinterpret_cast<unsigned char*>(words)[5] = 1;  // bytes_collide
}

__global__ void halo_past_the_array(const float* x, float* y, int n) {
  const int i = thread_index();
  if (i < n) y[i] = x[i - 1];  // halo_past_the_array
}

__global__ void size_must_divide(const float*, float* y, int) {
  y[thread_index()] = 1;  // size_must_divide
}

__global__ void past_a_row(const float*, float* y, int) {
  __shared__ float tile[2][threads];
  tile[0][threadIdx.x + 1] = 1;  // past_a_row
  __syncthreads();
  if (thread_index() == 0) y[0] = tile[0][1];
}

__global__ void past_shared_by_pointer(const float*, float* y, int n) {
  __shared__ float first[threads];
  __shared__ float second[threads];
  float* chosen = n > 0 ? first : second;
  chosen[threadIdx.x + 1] = 1;  // past_shared_by_pointer
  __syncthreads();
  if (thread_index() == 0) y[0] = chosen[1];
}

__global__ void past_dynamic_shared(const float*, float*, int) {
  kp::dynamic_shared<float>()[threadIdx.x + 1] = 1;  // past_dynamic_shared
}

__global__ void copies_too_much(const float* x, float* y, int n) {
  if (thread_index() == 0) memcpy(y, x, (n + 1) * sizeof(float));  // copies_too_much
}

__global__ void writes_its_input(const float* x, float*, int) {
  if (thread_index() == 0) const_cast<float*>(x)[0] = 1;  // writes_its_input
}

// The first block writes all of the tile, and the last finds its leftovers.
__global__ void unwritten_shared(const float* x, float* y, int n) {
  __shared__ float tile[threads];
  if (thread_index() < n) tile[threadIdx.x] = x[thread_index()];
  __syncthreads();
  if (thread_index() < n) y[thread_index()] = tile[threads - 1];  // unwritten_shared
}

__global__ void misaligned(const float* x, float* y, int) {
  if (thread_index() == 0) y[0] = reinterpret_cast<const float4*>(x + 1)->y;  // misaligned
}

__global__ void narrow_index(const float* x, float* y, int n) {
  const int row = 50'000 + thread_index();
  const int columns = 500 * n;
  if (thread_index() == 0) y[0] = x[row * columns % n];  // narrow_index
}

__global__ void shuffle_after_exit(const float* x, float* y, int n) {
  if (thread_index() >= n) return;
  y[thread_index()] = __shfl_down_sync(~0U, x[thread_index()], 1);  // shuffle_after_exit
}

__global__ void shuffle_in_branch(const float* x, float*, int) {
  if (threadIdx.x % 2 == 0) __shfl_xor_sync(~0U, x[0], 2);  // shuffle_in_branch
  __syncthreads();                                          // shuffle_in_branch
}

__global__ void length_as_float(float* y, float n) {
  if (static_cast<float>(thread_index()) < n) y[0] = 0;
}

}  // namespace bugs
