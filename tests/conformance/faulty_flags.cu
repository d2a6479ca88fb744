// Implementations of `scan` whose results are right, but whose claims about graphs are not.
#include <kernelpipe/cuda.hpp>

namespace {

using kp::Call;

__global__ void scan_kernel(const float* x, float* y, kp::Int64 n, bool first_is_given,
                            float first) {
  double sum = 0;
  for (kp::Int64 i = 0; i < n; ++i)
    y[i] = static_cast<float>(sum += i == 0 && first_is_given ? first : x[i]);
}

void scan(const Call& call, bool first_is_given = false, float first = 0) {
  kp::launch(call, scan_kernel, {}, call.in<float>(0), call.out<float>(), call.input(0).size(),
             first_is_given, first);
}

kp::Implementation variant(const char* name, unsigned flags, void (*launch)(const Call&)) {
  return kp::Implementation(
      {.operation = "scan", .name = name, .device = kp::gpu, .flags = flags, .launch = launch});
}

bool is_capturing(const Call& call) {
  cudaStreamCaptureStatus status{};
  kp::check(cudaStreamIsCapturing(kp::stream_of(call), &status), "asking about capture");
  return status != cudaStreamCaptureStatusNone;
}

const kp::Implementation implementations[] = {
    variant("gpu_honest", kp::loop_safe | kp::repeatable | kp::in_place,
            [](const Call& call) { scan(call); }),
    variant("gpu_waits", kp::capturable,
            [](const Call& call) {
              scan(call);
              kp::check(cudaStreamSynchronize(kp::stream_of(call)), "waiting");
            }),
    variant("gpu_bakes_in_data", kp::capturable,
            [](const Call& call) {
              static float first = 0;
              if (!is_capturing(call)) {
                kp::copy_bytes(call, &first, call.in<float>(0), sizeof first);
                kp::check(cudaStreamSynchronize(kp::stream_of(call)), "waiting");
              }
              scan(call, true, first);
            }),
    variant("gpu_calls_host", kp::loop_safe,
            [](const Call& call) {
              scan(call);
              kp::check(cudaLaunchHostFunc(
                            kp::stream_of(call), [](void*) {}, nullptr),
                        "calling the host");
            }),
    variant("gpu_faults", 0,
            [](const Call& call) {
              kp::launch(call, scan_kernel, {}, call.in<float>(0), static_cast<float*>(nullptr), 1,
                         false, 0.0F);
            }),
};

}  // namespace
