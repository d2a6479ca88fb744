// Patterns of access whose counters Nsight Compute can confirm.
#include <cstdio>

constexpr int n = 256;

template <int stride, int offset = 0>
__global__ void strided(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i * stride + offset];
}

__global__ void vectors(const float4* in, float4* out) { out[threadIdx.x] = in[threadIdx.x]; }

template <class T, int pitch>
__global__ void transpose(const T* in, T* out) {
  __shared__ T tile[32][pitch];
  const int top = blockIdx.y * 32, left = blockIdx.x * 32;
  tile[threadIdx.y][threadIdx.x] = in[(top + threadIdx.y) * n + left + threadIdx.x];
  __syncthreads();
  out[(left + threadIdx.y) * n + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

template <bool interleaved>
__global__ void tree_sum(const float* in, float* out) {
  __shared__ float sums[256];
  const unsigned t = threadIdx.x;
  sums[t] = in[blockIdx.x * 256 + t];
  __syncthreads();
  for (unsigned level = 1; level < blockDim.x; level *= 2) {
    const unsigned half = blockDim.x / 2 / level;
    const unsigned own = interleaved ? 2 * level * t : t;
    if (t < half) sums[own] += sums[own + (interleaved ? level : half)];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = sums[0];
}

__global__ void halo(const float* in, float* out) {
  __shared__ float tile[256 + 6];
  const int i = blockIdx.x * 256 + threadIdx.x;
  tile[threadIdx.x] = in[i];
  if (threadIdx.x < 6) tile[threadIdx.x + 256] = in[i + 256];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 7; ++k) sum += tile[threadIdx.x + k];
  out[i] = sum;
}

__global__ void naive_product(const float* a, const float* b, float* c) {
  const int row = blockIdx.y * 32 + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

__global__ void tiled_product(const float* a, const float* b, float* c) {
  __shared__ float left[32][32], right[32][32];
  const int y = threadIdx.y, x = threadIdx.x;
  const int row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 32) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

int main(int count, char**) {
  float *in = nullptr, *out = nullptr;
  cudaMalloc(&in, n * n * sizeof(double));
  cudaMalloc(&out, n * n * sizeof(double));
  cudaMemset(in, 0, n * n * sizeof(double));
  const dim3 square(32, 32);
  if (count > 1) {
    tiled_product<<<dim3(n / 32, n / 32), square>>>(in, in + n * n, out);
    return cudaDeviceSynchronize();
  }
  strided<1><<<4, 256>>>(in, out);
  strided<1, 1><<<4, 256>>>(in, out);
  strided<2><<<4, 256>>>(in, out);
  strided<32><<<4, 256>>>(in, out);
  vectors<<<1, 256>>>(reinterpret_cast<float4*>(in), reinterpret_cast<float4*>(out));
  transpose<float, 32><<<1, square>>>(in, out);
  transpose<float, 33><<<1, square>>>(in, out);
  transpose<double, 32>
      <<<1, square>>>(reinterpret_cast<double*>(in), reinterpret_cast<double*>(out));
  transpose<double, 33>
      <<<1, square>>>(reinterpret_cast<double*>(in), reinterpret_cast<double*>(out));
  tree_sum<true><<<4, 256>>>(in, out);
  tree_sum<false><<<4, 256>>>(in, out);
  halo<<<4, 256>>>(in, out);
  naive_product<<<1, square>>>(in, in + n * n, out);
  tiled_product<<<1, square>>>(in, in + n * n, out);
  return cudaDeviceSynchronize();
}
