#include "device/guest.hpp"

#include "device/cuda/handles.hpp"

namespace kp::host {

GpuScope::GpuScope(std::optional<int> ordinal) {
  int current = 0;
  // With no GPU to select, opening the device says why.
  if (!ordinal || cudaGetDevice(&current) != cudaSuccess) return;
  if (current != *ordinal && cudaSetDevice(*ordinal) == cudaSuccess) outer_gpu_ = current;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  if (cudaThreadExchangeStreamCaptureMode(&mode) == cudaSuccess) outer_capture_mode_ = mode;
}

GpuScope::~GpuScope() {
  if (outer_gpu_) cudaSetDevice(*outer_gpu_);
  if (!outer_capture_mode_) return;
  auto mode = static_cast<cudaStreamCaptureMode>(*outer_capture_mode_);
  cudaThreadExchangeStreamCaptureMode(&mode);
}

StreamIdentity identify_stream(void* stream) {
  constexpr const char* asking = "asking about the caller's stream";
  auto* const handle = static_cast<cudaStream_t>(stream);
  StreamIdentity identity;
  cudaStreamCaptureStatus status{};
  cuda::check(cudaStreamGetCaptureInfo(handle, &status, &identity.id), asking);
  if (status != cudaStreamCaptureStatusNone) return {identity.id, stream};
  cuda::check(cudaStreamGetId(handle, &identity.id), asking);
  return identity;
}

void wait_for_stream(void* stream) {
  cuda::check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "work on the GPU failed");
}

std::shared_ptr<const std::atomic<bool>> watch_captured_graph(void* stream) {
  using Flag = std::shared_ptr<std::atomic<bool>>;
  constexpr const char* joining = "joining the caller's graph";
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  cuda::check(cudaStreamGetCaptureInfo(static_cast<cudaStream_t>(stream), &status, nullptr, &graph),
              joining);
  const auto is_gone = std::make_shared<std::atomic<bool>>(false);
  const auto on_destruction = [](void* held) {
    **std::unique_ptr<Flag>(static_cast<Flag*>(held)) = true;
  };
  cudaUserObject_t object = nullptr;
  cuda::check(cudaUserObjectCreate(&object, new Flag(is_gone), on_destruction, 1,
                                   cudaUserObjectNoDestructorSync),
              joining);
  cuda::check(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove), joining);
  return is_gone;
}

}  // namespace kp::host
