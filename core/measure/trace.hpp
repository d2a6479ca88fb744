#pragma once

#include "verify/checked_run.hpp"

namespace kp::host {

/// Trace Event JSON, which Perfetto opens: one track for the host and one for the device.
std::string format_trace(const std::vector<Span>& spans, const DeviceInfo& device);

}  // namespace kp::host
