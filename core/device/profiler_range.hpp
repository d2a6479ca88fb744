// An NVTX range, which Nsight shows round the work enqueued in a scope.
#pragma once

#include <string>

namespace kp::host {

class ProfilerRange {
public:
  explicit ProfilerRange(const std::string& name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();  // NOLINT(performance-trivially-destructible): not with CUDA
};

}  // namespace kp::host
