// Right kernels that the emulator must run without an alarm. All but the last sum their input.
#pragma once

#include <kernelpipe/cuda.hpp>

namespace sound {

constexpr int threads = 96;

__device__ inline float own_share(const float* x, int n) {
  float sum = 0;
  for (unsigned i = blockIdx.x * threads + threadIdx.x; i < static_cast<unsigned>(n);
       i += gridDim.x * threads) {
    sum += __ldg(&x[i]);
  }
  return sum;
}

__global__ void shuffles(const float* x, float* y, int n) {
  float sum = own_share(x, n);
  for (int half = warpSize / 2; half > 0; half /= 2) sum += __shfl_down_sync(~0U, sum, half);
  if (threadIdx.x % warpSize == 0) atomicAdd(y, sum);
}

__global__ void synced_warps(const float* x, float* y, int n) {
  float* sums = kp::dynamic_shared<float>();
  sums[threadIdx.x] = own_share(x, n);
  for (unsigned half = warpSize / 2; half > 0; half /= 2) {
    __syncwarp();
    if (threadIdx.x % warpSize < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(y, sums[0] + sums[32] + sums[64]);
}

struct Padded {
  char tag;
  double value;
};

__global__ void shared_atomics(const float* x, float* y, int n) {
  static __shared__ Padded total;
  __shared__ char flags[threads];  // neighbouring bytes are no race
  flags[threadIdx.x] = 1;
  if (threadIdx.x == 0) {
    total.tag = 1;
    total.value = 0;
  }
  __syncthreads();
  atomicAdd(&total.value, own_share(x, n) * flags[(threadIdx.x + 1) % threads]);
  __syncthreads();
  Padded copy;
  memcpy(&copy, &total, sizeof copy);
  if (threadIdx.x == 0) atomicAdd(y, static_cast<float>(copy.value * copy.tag));
}

// The last block to finish sums the others' results.
__global__ void last_block(const float* x, float* y, int n, unsigned* done, float* partials) {
  __shared__ bool is_last;
  partials[blockIdx.x * threads + threadIdx.x] = own_share(x, n);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(done, gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (!is_last || threadIdx.x != 0) return;
  for (unsigned i = 0; i < gridDim.x * threads; ++i)
    *y += static_cast<volatile float*>(partials)[i];
  *done = 0;
}

// Each of 64 threads, laid out 8 x 4 x 2, writes a row of what the warp functions gave it.
__global__ void intrinsics(float* y) {
  const int id = static_cast<int>(threadIdx.x + 8 * threadIdx.y + 32 * threadIdx.z);
  const float results[] = {
      static_cast<float>(__shfl_sync(~0U, id, 3, 8)),
      static_cast<float>(__shfl_up_sync(~0U, static_cast<double>(id), 2, 16)),
      static_cast<float>(__shfl_down_sync(~0U, static_cast<long long>(id), 5)),
      static_cast<float>(__shfl_xor_sync(id % 32 < 16 ? 0xffffU : 0xffff0000U, id, 6)),
      static_cast<float>(__popc(__ballot_sync(~0U, id % 3 == 0))),
      static_cast<float>(__any_sync(~0U, id == 40) + 2 * __all_sync(~0U, id < 40)),
      static_cast<float>(__syncthreads_count(id < 10)),
      static_cast<float>(__syncthreads_or(id == 63) + 2 * __syncthreads_and(id > 0)),
  };
  for (int i = 0; i < 8; ++i) y[id * 8 + i] = results[i];
}

}  // namespace sound
