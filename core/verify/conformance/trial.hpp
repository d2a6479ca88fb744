// Every check of one implementation on one problem.
#pragma once

#include "device/device.hpp"
#include "verify/oracle.hpp"

namespace kp::host::conformance {

/// Inputs, and what the reference makes of them.
struct Example {
  std::vector<HostTensor> inputs;
  Oracle oracle;
};

/// Throws at the first check that fails. The two examples differ only in their data.
void run_trial(const Task& task, const Offer& offer, Device& device, const Example& first,
               const Example& second);

}  // namespace kp::host::conformance
