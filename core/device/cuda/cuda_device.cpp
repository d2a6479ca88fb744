#include <fmt/format.h>

#include "base/text.hpp"
#include "device/cuda/graphs.hpp"
#include "device/cuda/kernels.hpp"

namespace kp::host {
namespace {

using cuda::check;

constexpr int oldest_compute_capability = 75;

DeviceInfo describe_gpu(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  DeviceInfo info{
      .kind = DeviceKind::cuda,
      .ordinal = ordinal,
      .name = properties.name,
      .compute_capability = 10 * properties.major + properties.minor,
      .multiprocessors = properties.multiProcessorCount,
      .registers_per_multiprocessor = properties.regsPerMultiprocessor,
      .shared_bytes_per_block = static_cast<int>(properties.sharedMemPerBlockOptin),
      .shared_bytes_per_multiprocessor = static_cast<int>(properties.sharedMemPerMultiprocessor),
      .l2_bytes = static_cast<std::size_t>(properties.l2CacheSize)};
  check(cudaDriverGetVersion(&info.driver_version), "reading the driver's version");
  check(cudaMemGetInfo(&info.free_bytes, &info.memory_bytes), "reading the GPU's free memory");
  return info;
}

std::string size_text(std::size_t bytes) { return format_bytes(static_cast<double>(bytes)); }

class CudaDevice : public Device {
public:
  explicit CudaDevice(int ordinal) : info_(describe_gpu(ordinal)) {}

  const DeviceInfo& info() const override { return info_; }
  void* stream() const override { return queue(); }
  void use_stream(void* stream, bool is_captured) override {
    graphs_.use_stream(static_cast<cudaStream_t>(stream), is_captured);
  }
  Graphs* graphs() override { return &graphs_; }

  Memory allocate(std::size_t bytes) override {
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, std::max<std::size_t>(bytes, 1));
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      fail(fmt::format("out of GPU memory: {} are needed, and {} has {} free", size_text(bytes),
                       info_.name, size_text(describe_gpu(info_.ordinal).free_bytes)),
           "free some, or give large inputs `memory: mapped`");
    }
    check(status, "allocating GPU memory");
    return {static_cast<std::byte*>(memory), cudaFree};
  }

  Memory allocate_mapped(std::size_t bytes) override {
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, round_up(static_cast<Int64>(bytes) + 1, alignment),
                        cudaHostAllocMapped),
          ("pinning " + size_text(bytes) + " of host memory").c_str());
    return {static_cast<std::byte*>(memory), cudaFreeHost};
  }

  std::string share(const Memory& memory) override {
    cudaIpcMemHandle_t handle{};
    if (cudaIpcGetMemHandle(&handle, memory.get()) == cudaSuccess)
      return {handle.reserved, sizeof handle.reserved};
    cudaGetLastError();
    return {};
  }

  Memory open_shared(const std::string& text) override {
    cudaIpcMemHandle_t handle{};
    text.copy(handle.reserved, sizeof handle.reserved);
    void* memory = nullptr;
    if (cudaIpcOpenMemHandle(&memory, handle, cudaIpcMemLazyEnablePeerAccess) == cudaSuccess)
      return {static_cast<std::byte*>(memory), cudaIpcCloseMemHandle};
    cudaGetLastError();
    return {};
  }

  void copy_pieces(std::span<const CopiedPiece> pieces) override {
    cuda::copy_pieces(queue(), pieces);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue()), on_gpu);
  }
  void gather(void* to, const void* from, const Strided& layout) override {
    cuda::gather(queue(), to, from, layout);
  }
  void fill(void* to, unsigned char byte, std::size_t bytes) override {
    if (bytes > 0) check(cudaMemsetAsync(to, byte, bytes, queue()), on_gpu);
  }
  void generate(const Generator& generator, const Tensor& tensor) override {
    cuda::generate(queue(), generator, tensor);
  }
  void advance_loop(const LoopControl& control, bool first) override {
    cuda::advance_loop(queue(), control, first, std::nullopt);
  }
  void store_rows(void* rows, std::size_t row_bytes, const Int64* index, const void* from,
                  std::size_t bytes) override {
    cuda::store_rows(queue(), rows, row_bytes, index, from, bytes);
  }
  void exchange(void* a, void* b, std::size_t bytes, const AtPhase& when) override {
    cuda::exchange(queue(), a, b, bytes, when);
  }
  void require_any(const bool* const* flags, std::size_t count, bool* unmet) override {
    cuda::require_any(queue(), flags, count, unmet);
  }
  void push_frame(const FramePush& push, std::span<const FramePiece> pieces) override {
    cuda::push_frame(queue(), push, pieces);
  }
  void sweep_cache(const void* scratch, std::size_t bytes) override {
    cuda::sweep_cache(queue(), scratch, bytes);
  }
  double exercise_arithmetic(DType dtype) override {
    return cuda::exercise_arithmetic(queue(), dtype, info_.multiprocessors);
  }

  Mark mark() override {
    const auto event = cuda::own<cudaEvent_t>(
        [](cudaEvent_t* made) { return cudaEventCreate(made); }, cudaEventDestroy, on_gpu);
    check(cudaEventRecord(event.get(), queue()), on_gpu);
    return event;
  }
  void wait_for(const Mark& mark) override { check(cudaEventSynchronize(event_of(mark)), on_gpu); }
  double milliseconds(const Mark& from, const Mark& to) override {
    float elapsed = 0;
    wait_for(to);
    check(cudaEventElapsedTime(&elapsed, event_of(from), event_of(to)), on_gpu);
    return elapsed;
  }
  void synchronize() override { check(cudaStreamSynchronize(queue()), on_gpu); }

private:
  // Any call may report the failure of an earlier kernel.
  static constexpr const char* on_gpu = "work on the GPU failed";

  static cudaEvent_t event_of(const Mark& mark) { return static_cast<cudaEvent_t>(mark.get()); }
  cudaStream_t queue() const { return graphs_.stream(); }

  DeviceInfo info_;
  cuda::CudaGraphs graphs_;
};

}  // namespace

std::optional<std::string> why_no_gpu(int ordinal) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    return fmt::format("there is no NVIDIA driver for CUDA {}", CUDART_VERSION / 1000);
  }
  if (status != cudaSuccess) return cudaGetErrorString(status);
  if (ordinal >= count) return fmt::format("cuda:{} is not among the {} GPU(s)", ordinal, count);
  int major = 0;
  int minor = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal);
  if (10 * major + minor >= oldest_compute_capability) return std::nullopt;
  return fmt::format("the GPU is sm_{}{}, and sm_75 is the oldest supported", major, minor);
}

bool built_with_cuda() { return true; }

std::unique_ptr<Device> open_cuda(int ordinal) {
  if (const std::optional<std::string> reason = why_no_gpu(ordinal)) {
    fail("no CUDA device: " + *reason, "--device cpu and --device emulator need no GPU");
  }
  check(cudaSetDevice(ordinal), "selecting the GPU");
  return std::make_unique<CudaDevice>(ordinal);
}

}  // namespace kp::host
