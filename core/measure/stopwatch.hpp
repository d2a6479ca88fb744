// Times contenders against each other on one device.
#pragma once

#include "device/device.hpp"

namespace kp::host {

struct Timing {
  double milliseconds = 0;  ///< the median
  double spread = 0;        ///< the range of the middle samples, over the median
  int samples = 0;
  std::optional<double> sustained_milliseconds{};
};

struct Contender {
  /// Enqueues one run on copy `copy` of the data.
  std::function<void(std::size_t copy)> run{};
  bool capturable = false;
  /// Called, off the clock, before the host runs it or waits for it.
  Work announce = [] {};
};

/// How many copies of a working set it takes for no run to find its data in the cache.
std::size_t copies_for(std::size_t working_set_bytes, const DeviceInfo& device);

/// After a warm-up, contenders take turns, so that heat and clocks treat them alike. A sample is a
/// batch of runs back to back, as a graph where it can be. With several copies, each run of a
/// batch has its own, and the cache is swept before the batch. Then each contender alone
/// keeps the device busy for `sustain_seconds`, and is timed over the second half of them.
std::vector<Timing> time_contenders(Device& device, const std::vector<Contender>& contenders,
                                    std::size_t copies, double sustain_seconds = 0);

}  // namespace kp::host
