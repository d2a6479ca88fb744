// One mistake for each argument. The lines at fault end in that argument.
#include <cassert>
#include <cstdio>
#include <string>
#include <vector>

__device__ int tally;

__global__ void fill(float* out) { out[threadIdx.x] = 1; }  // host_pointer // freed_in_kernel

__global__ void two_faults(float* out) {
  __shared__ float tile[64];
  tile[threadIdx.x] = 1;                      // two_faults
  const float next = tile[63 - threadIdx.x];  // two_faults
  out[threadIdx.x + 1] = next;                // two_faults
}

__global__ void same_value(float* out) { out[0] = 7; }  // same_value

__global__ void device_variable() { tally += threadIdx.x; }  // device_variable

__global__ void outside_the_mask(float* out) {
  if (threadIdx.x >= 8) return;
  const float other = __shfl_down_sync(0xff, 1.0F, 4);  // outside_the_mask
  out[threadIdx.x] = other;
}

__global__ void on_the_gpu_alone(float* out) {
#ifdef __CUDA_ARCH__
  out[64] = 1;  // on_the_gpu_alone
#else
  out[0] = 1;
#endif
}

// Only __threadfence() makes a block's result visible to the block that comes last.
__global__ void weak_fence(float* out) {
  out[blockIdx.x] = 1;  // weak_fence
  __threadfence_block();
  if (atomicAdd(&tally, 1) == 1) out[2] = out[0] + out[1];  // weak_fence
}

__global__ void asserts() { assert(threadIdx.x != 3); }  // asserts

__global__ void never_ends(volatile float* out) {
  while (out[0] == 0) {
  }
}

int main(int, char** arguments) {
  const std::string fault = arguments[1];
  std::vector<float> host(128);
  float* device = nullptr;
  cudaMalloc(&device, 64 * sizeof(float));
  cudaMemset(device, 0, 64 * sizeof(float));

  if (fault == "host_pointer") fill<<<1, 64>>>(host.data());
  if (fault == "device_pointer") printf("%f\n", device[3]);  // device_pointer
  if (fault == "long_copy")
    cudaMemcpy(device, host.data(), 260, cudaMemcpyHostToDevice);  // long_copy
  if (fault == "two_faults") two_faults<<<1, 64>>>(device);
  if (fault == "same_value") same_value<<<2, 32>>>(device);
  if (fault == "device_variable") device_variable<<<1, 32>>>();
  if (fault == "outside_the_mask") outside_the_mask<<<1, 32>>>(device);
  if (fault == "on_the_gpu_alone") on_the_gpu_alone<<<1, 1>>>(device);
  if (fault == "weak_fence") weak_fence<<<2, 1>>>(device);
  if (fault == "asserts") asserts<<<1, 8>>>();
  if (fault == "never_ends") never_ends<<<1, 1>>>(device);
  if (fault == "huge_block") fill<<<1, 2048>>>(device);
  cudaFree(device);
  if (fault == "freed_in_kernel") fill<<<1, 64>>>(device);
  if (fault == "freed_twice") cudaFree(device);  // freed_twice
  puts("the end");
  return fault == "own_failure" ? 5 : 0;
}
