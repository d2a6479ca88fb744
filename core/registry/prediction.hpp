// The host's side of prediction_abi.h.
#pragma once

#include "registry/task.hpp"

namespace kp::host {

/// What the offer's own cost model expects the task to take. None if it has no model.
std::optional<double> predicted_seconds(const Task& task, const Offer& offer,
                                        const DeviceInfo& device);

}  // namespace kp::host
