// How far a window reaches across the rows that ranks share.
#include <kernelpipe/partition.hpp>

#include "correlate/correlation.hpp"

namespace stencil {
namespace {

// The window's axes are the last of its three.
Int64 radius_along_rows(const Window& window, const std::array<int, 3>& radii) {
  return window.axes.front() == 0 ? radii[3 - window.axes.size()] : 0;
}

// Ranks must round the grid, and scale its weights, where one device would.
Int64 iterations_together([[maybe_unused]] const kp::Problem& problem, const Window& window) {
  if (!rounds_between_passes(window))
    return window.taps.size() <= most_scaled_taps ? longest_scaling_period : 1;
#ifdef KP_WITH_CUDA
  if (problem.device().kind == KP_DEVICE_CUDA) return rounding_depth_on_gpu(problem);
#endif
  return rounding_depth_on_cpu(window);
}

kp::Partition partition_stencil(const kp::Problem& problem, const kp::Large& /*large*/) {
  const Window window = window_of(problem);
  const auto& [z, y, x] = window.grid.axes;
  const Int64 radius = radius_along_rows(window, {z.radius, y.radius, x.radius});
  Int64 reach = 0;
  if (__builtin_mul_overflow(radius, window.iterations, &reach))
    throw kp::Refusal("it has too many iterations");
  kp::Partition partition = kp::by_rows(problem, reach);
  partition.wraps = window.grid.boundary == Boundary::wrap;
  partition.repeats = "iterations";
  partition.repeats_together = iterations_together(problem, window);
  return partition;
}

kp::Partition partition_correlate(const kp::Problem& problem, const kp::Large& /*large*/) {
  const correlate::Correlation correlation = correlate::correlation_of(problem);
  const auto& [z, y, x, boundary] = correlation.filter;
  kp::Partition partition =
      kp::by_rows(problem, radius_along_rows(correlation.frame, {z.reach(), y.reach(), x.reach()}));
  partition.inputs[1] = {};
  partition.wraps = boundary == Boundary::wrap;
  return partition;
}

const kp::Partitioner stencil_partitioner("stencil", partition_stencil);
const kp::Partitioner correlate_partitioner("correlate", partition_correlate);

}  // namespace
}  // namespace stencil
