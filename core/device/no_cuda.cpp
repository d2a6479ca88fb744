// Takes the place of device/cuda in a build without the CUDA toolkit.
#include "base/error.hpp"
#include "device/device.hpp"
#include "device/guest.hpp"
#include "device/jit.hpp"
#include "device/profiler_range.hpp"

namespace kp::host {

bool built_with_cuda() { return false; }

std::optional<std::string> why_no_gpu(int /*ordinal*/) {
  return "this kernelpipe was built without CUDA";
}

std::unique_ptr<Device> open_cuda(int /*ordinal*/) {
  fail("no CUDA device: " + *why_no_gpu(), "build with nvcc on the PATH, or use --device cpu");
}

const JitBackend& cuda_jit() { fail("cannot compile for a GPU: " + *why_no_gpu()); }

GpuScope::GpuScope(std::optional<int> /*ordinal*/) {}
GpuScope::~GpuScope() = default;
StreamIdentity identify_stream(void* /*stream*/) { return {}; }
void wait_for_stream(void* /*stream*/) {}
std::shared_ptr<const std::atomic<bool>> watch_captured_graph(void* /*stream*/) { return {}; }

ProfilerRange::ProfilerRange(const std::string& /*name*/) {}
ProfilerRange::~ProfilerRange() = default;

}  // namespace kp::host
