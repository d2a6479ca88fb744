// Plain CUDA that checks its own results, so a GPU can confirm them.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdio>
#include <type_traits>
#include <vector>

#include "dynamic.cuh"

using namespace cooperative_groups;

int failures = 0;
#define EXPECT(condition) (failures += (condition) ? 0 : printf("line %d fails\n", __LINE__))

__constant__ float weights[2];
__device__ int calls;

// Names that C++20 and cooperative groups have too. nvcc takes this file as C++17, its default.
__device__ float lerp(float a, float b, float t) { return a + t * (b - a); }
__device__ int reduce(thread_group group, int* values, int own) {
  return values[group.thread_rank()] = own;
}

__host__ __device__ int side() {
#ifdef __CUDA_ARCH__
  return 1;
#else
  return 2;
#endif
}

__global__ void symbols(float* out) {
  out[threadIdx.x] = lerp(weights[0], weights[1], 0.25F * threadIdx.x);
  atomicAdd(&calls, side());
}

__global__ void groups(int* out) {
  __shared__ int ranks[128];
  __shared__ block_tile_memory<128> scratch;
  const thread_block block = this_thread_block(scratch);
  const int rank = reduce(tiled_partition<32>(block), ranks + threadIdx.x / 32 * 32, threadIdx.x);
  const int of_16 = reduce(tiled_partition<16>(block), rank, plus<int>());
  const int of_64 = cooperative_groups::reduce(tiled_partition<64>(block), rank, greater<int>());
  if (rank == 17) out[0] = of_16;
  if (rank == 70) out[1] = of_64;
  if (rank < 32 && rank % 4 == 1) {
    const unsigned lanes = __activemask();
    if (rank == 1) out[2] = lanes;
  }
}

__global__ void numbers(float* out) {
  out[0] = __half2float(__hadd(__float2half(2048), __float2half(1)));
  out[1] = __bfloat162float(__float2bfloat16(257));
  out[2] = __high2float(__hmul2(__floats2half2_rn(1, 3), __floats2half2_rn(2, 5)));
  out[3] = __popc(0xf0f) + __clz(1) + __ffs(8) + fmaf(2, 3, rsqrtf(0.25F));
}

int main() {
  cudaDeviceProp properties{};
  EXPECT(cudaGetDeviceProperties(&properties, 0) == cudaSuccess && properties.warpSize == 32);
  EXPECT(cudaSetDevice(99) == cudaErrorInvalidDevice);
  EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
  EXPECT(cudaGetLastError() == cudaSuccess);

  float* floats = nullptr;
  int* whole = nullptr;
  cudaMalloc(&floats, 128 * sizeof(float));
  cudaMallocManaged(&whole, 4 * sizeof(int));
  std::vector<float> host(64);
  const auto fetch = [&](const float* from) {
    cudaMemcpy(host.data(), from, 64 * sizeof(float), cudaMemcpyDeviceToHost);
  };

  const float ends[]{2, 6};
  int counted = 0;
  cudaMemcpyToSymbol(weights, ends, sizeof ends);
  cudaStream_t stream;
  cudaEvent_t done;
  cudaStreamCreate(&stream);
  cudaEventCreate(&done);
  symbols<<<1, 64, 0, stream>>>(floats);
  cudaEventRecord(done, stream);
  cudaEventSynchronize(done);
  cudaMemcpyFromSymbol(&counted, calls, sizeof counted);
  fetch(floats);
  EXPECT(host[0] == 2 && host[63] == 65 && counted == 64 && side() == 2);

  const auto launch = [&](auto scale) {
    reverse<scale.value><<<1, 64, 64 * sizeof(float)>>>(floats, floats + 64);
  };
  launch(std::integral_constant<int, 2>());
  fetch(floats + 64);
  EXPECT(host[0] == 130 && host[63] == 4);

  cublasHandle_t handle;
  cublasCreate(&handle);
  const float one = 1, zero = 0;
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 2, &one, floats, 2, floats + 4, 2, &zero,
              floats + 64, 2);
  fetch(floats + 64);
  EXPECT(host[0] == 2 * 6 + 4 * 8 && host[1] == 3 * 6 + 5 * 8 && host[2] == 2 * 7 + 4 * 9);
  cublasDestroy(handle);

  groups<<<1, 128>>>(whole);
  cudaDeviceSynchronize();
  EXPECT(whole[0] == 376 && whole[1] == 127 && whole[2] == 0x22222222);

  void* arguments[]{static_cast<void*>(&floats)};
  EXPECT(cudaLaunchKernel(numbers, dim3(1), dim3(1), arguments) == cudaSuccess);
  cudaMemset2D(floats + 8, 4 * sizeof(float), 0, sizeof(float), 2);
  fetch(floats);
  EXPECT(host[8] == 0 && host[9] == 11 && host[12] == 0 && host[16] == 18);
  EXPECT(host[0] == 2048 && host[1] == 256 && host[2] == 15 && host[3] == 8 + 31 + 4 + 8);

  EXPECT(cudaFree(floats) == cudaSuccess && cudaFree(whole) == cudaSuccess);
  puts(failures == 0 ? "all hold" : "some fail");
  return failures != 0;
}
