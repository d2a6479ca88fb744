// Memory, a queue of work and a clock: all that the executor needs of a CPU or a GPU.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/device_info.hpp"
#include "base/generator.hpp"
#include "base/notes.hpp"
#include "device/frame_queue.hpp"
#include "device/loop_control.hpp"
#include "device/piece.hpp"
#include "device/strided.hpp"

namespace kp::host {

using Work = std::function<void()>;

/// A moment in a device's queue.
using Mark = std::shared_ptr<void>;

/// What a kernel takes of a multiprocessor.
struct KernelUse {
  std::string name;
  int registers = 0;     ///< of a thread
  int local_bytes = 0;   ///< of a thread: spilled registers, and arrays that are not in registers
  int shared_bytes = 0;  ///< of a block
  int threads = 0;       ///< of a block
  double occupancy = 0;  ///< the warps that fit, over the most that it can hold

  bool operator==(const KernelUse&) const = default;
};

/// Recording work once to replay it. Only GPUs can.
class Graphs {
public:
  /// Decides whether a recorded branch runs, or a recorded loop goes on.
  using Switch = unsigned long long;

  virtual ~Graphs() = default;

  /// Records what `work` enqueues, without running it. The result enqueues it all again.
  virtual Work record(const Work& work) = 0;
  virtual bool recording() const = 0;
  /// The distinct kernels that `work` launches. It does not run them.
  virtual std::vector<KernelUse> kernels_of(const Work& work) = 0;

  // These are for use while recording.
  virtual Switch make_switch() = 0;
  virtual void advance_and_set(const LoopControl& control, bool first, Switch target) = 0;
  virtual void record_if(Switch condition, const Work& body) = 0;
  virtual void record_while(Switch condition, const Work& body) = 0;
};

/// Calls enqueue work, in order, unless they say that they wait.
class Device {
public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  /// What plugins launch on.
  virtual void* stream() const { return nullptr; }
  /// From now on work goes to a caller's stream. If the caller is capturing it, so is the device.
  virtual void use_stream(void* /*stream*/, bool /*is_captured*/) {}
  virtual Graphs* graphs() { return nullptr; }
  bool shares_host_memory() const { return info().kind != DeviceKind::cuda; }

  virtual Memory allocate(std::size_t bytes) = 0;
  /// Host memory that the device reads in place.
  virtual Memory allocate_mapped(std::size_t bytes) = 0;
  /// A handle by which another process on this machine can open an allocation; or an empty one.
  virtual std::string share(const Memory& /*memory*/) { return {}; }
  /// Null if this device cannot reach it.
  virtual Memory open_shared(const std::string& /*handle*/) { return {}; }

  /// Between any two kinds of memory.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Within and between the memories of devices.
  virtual void copy_pieces(std::span<const CopiedPiece> pieces);
  /// Makes a dense copy within the device's own memory.
  virtual void gather(void* to, const void* from, const Strided& layout) = 0;
  virtual void fill(void* to, unsigned char byte, std::size_t bytes) = 0;
  virtual void generate(const Generator& generator, const Tensor& tensor) = 0;

  virtual void advance_loop(const LoopControl& control, bool first) = 0;
  /// Copies `bytes` to `rows`, from row `*index` on.
  virtual void store_rows(void* rows, std::size_t row_bytes, const Int64* index, const void* from,
                          std::size_t bytes) = 0;
  virtual void exchange(void* a, void* b, std::size_t bytes, const AtPhase& when) = 0;
  /// Sets `*unmet` unless one of the flags is set.
  virtual void require_any(const bool* const* flags, std::size_t count, bool* unmet) = 0;
  virtual void push_frame(const FramePush& push, std::span<const FramePiece> pieces) = 0;

  /// Pushes earlier data out of the caches by reading `scratch`.
  virtual void sweep_cache(const void* scratch, std::size_t bytes) = 0;
  /// Keeps every core busy with multiply-adds of float32 or float64, and returns their flops.
  virtual double exercise_arithmetic(DType dtype) = 0;

  virtual Mark mark() = 0;
  virtual void wait_for(const Mark& mark) = 0;
  /// Waits for `to`.
  virtual double milliseconds(const Mark& from, const Mark& to) = 0;
  /// Waits for everything, and reports a kernel's failure.
  virtual void synchronize() = 0;

  // These wait.
  Memory upload(const Tensor& host);
  HostTensor download(const TensorType& type, const void* data);
};

std::unique_ptr<Device> open_cpu();
std::unique_ptr<Device> open_emulator();
std::unique_ptr<Device> open_cuda(int ordinal);

/// Why this GPU cannot be used, or nothing if it can.
std::optional<std::string> why_no_gpu(int ordinal = 0);
bool built_with_cuda();

/// What --device asks for: auto, cpu, cuda, cuda:N or emulator.
struct DeviceRequest {
  std::optional<DeviceKind> kind{};  ///< none: auto
  int ordinal = 0;
};
DeviceRequest parse_device(const std::string& text);

/// For a plan that is only looked at: a nominal GPU, with a note, if one is asked for and missing.
std::optional<DeviceInfo> stand_in_for(const DeviceRequest& request, const Notes& notes);

std::unique_ptr<Device> open_device(const DeviceRequest& request, const Notes& notes = ignore_note);

}  // namespace kp::host
