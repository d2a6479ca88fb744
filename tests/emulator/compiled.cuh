// A kernel that is compiled at run time. It reverses each block's stretch of x.
#pragma once

#include <kernelpipe/kernel.hpp>

struct Tensors {
  const float* x;
  float* y;
};

extern "C" __global__ void reverse(const Tensors tensors, short scale, double shift) {
  kp::wait_for_previous_kernel();
  float4* const tile = kp::dynamic_shared<float4>();
  const unsigned packet = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = __ldcs(reinterpret_cast<const float4*>(tensors.x) + packet);
  BARRIER;
  const float4 other = tile[blockDim.x - 1 - threadIdx.x];
  const auto finish = [=](float value) { return static_cast<float>(scale * value + shift); };
  reinterpret_cast<float4*>(tensors.y)[packet] =
      make_float4(finish(other.w), finish(other.z), finish(other.y), finish(other.x));
}
