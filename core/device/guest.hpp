// What a library owes to a program that uses the same GPU.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

namespace kp::host {

/// While it lives, this thread's GPU is the given one, if any, and allocating does not break a
/// capture that the program has begun.
class GpuScope {
public:
  explicit GpuScope(std::optional<int> ordinal);
  GpuScope(const GpuScope&) = delete;
  GpuScope& operator=(const GpuScope&) = delete;
  ~GpuScope();  // NOLINT(performance-trivially-destructible): only in a build without CUDA

private:
  std::optional<int> outer_gpu_;
  std::optional<int> outer_capture_mode_;
};

/// Work under equal identities runs in order. Unlike a stream's handle, none is used twice.
struct StreamIdentity {
  unsigned long long id = 0;       ///< of the stream, or of the capture
  const void* captured = nullptr;  ///< the stream, if it is being captured

  bool operator==(const StreamIdentity&) const = default;
};

StreamIdentity identify_stream(void* stream);
void wait_for_stream(void* stream);

/// Becomes true when the graph that a stream is capturing, and every copy of it, is gone.
std::shared_ptr<const std::atomic<bool>> watch_captured_graph(void* stream);

}  // namespace kp::host
