// What one step's operation says of its result: the reference, and how far rounding may stray.
#pragma once

#include "registry/task.hpp"
#include "verify/compare.hpp"

namespace kp::host {

using HostTensors = std::vector<HostTensor>;

/// None if the operation has no `reference` that takes the task.
std::optional<Offer> reference_offer(const Task& task);

/// Runs a CPU implementation.
HostTensors run_on_host(const Task& task, const Offer& offer, const HostTensors& inputs);

/// Some elements of the reference's first output.
struct SpotValues {
  std::vector<Int64> indices{};  ///< empty if the operation gives none
  HostTensor values{};
};
SpotValues spot_check(const Task& task, const HostTensors& inputs);

/// The absolute error that rounding explains in `expected`, before the final store.
double rounding_allowance(const Task& task, const HostTensors& inputs, const Tensor& expected);

Tolerance with_final_rounding(double allowance, DType dtype);

}  // namespace kp::host
