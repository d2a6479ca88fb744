// What `kernelpipe test` and `plugin check` run on, and what they find.
#pragma once

#include <chrono>

#include "device/device.hpp"

namespace kp::host {

struct Verdict {
  enum class Status : std::uint8_t { passed, skipped, failed, invalid };

  std::string subject{};  ///< a pipeline file, or an operation
  std::string impl{};
  std::string device{};
  Status status = Status::passed;
  std::string detail{};
  std::string pipeline{};  ///< one that reproduces a failure of conformance
  double seconds = 0;
};

struct TestScope {
  DeviceRequest device{};
  std::string no_gpu{};  ///< why there is none; empty if there is one
  std::string impl{};    ///< the only one to try; empty for all
  std::chrono::seconds timeout{};
  /// If set, nothing forks, and so a crash is not contained. It is called between cases.
  std::optional<Work> in_this_process{};

  bool includes(DeviceKind kind) const { return !device.kind || device.kind == kind; }
  std::unique_ptr<Device> open(DeviceKind kind) const {
    return open_device({kind, device.ordinal});
  }
};

}  // namespace kp::host
