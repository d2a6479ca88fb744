#pragma once

extern __shared__ float staged[];

template <int scale = 1>
__global__ void reverse(const float* in, float* out) {
  staged[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = scale * staged[blockDim.x - 1 - threadIdx.x];
}
