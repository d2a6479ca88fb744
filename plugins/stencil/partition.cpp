// How far a window reaches across the rows that ranks share.
#include <kernelpipe/partition.hpp>

#include "correlate/correlation.hpp"

namespace stencil {
namespace {

// The window's axes are the last of its three.
Int64 radius_along_rows(const Window& window, const std::array<int, 3>& radii) {
  return window.axes.front() == 0 ? radii[3 - window.axes.size()] : 0;
}

// Ranks round the grid, and scale its weights, where one device would. A grid so short that it
// takes all its iterations in one pass is the exception: its ghost rows would have no bound.
Int64 iterations_together([[maybe_unused]] const kp::Problem& problem, const Window& window) {
  constexpr Int64 most = 64;
  if (window.iterations < 2) return 1;
  Int64 period = rounding_period_on_cpu(window);
#ifdef KP_WITH_CUDA
  if (problem.device().kind == KP_DEVICE_CUDA) period = rounding_period_on_gpu(problem);
#endif
  return period <= most ? period : longest_scaling_period;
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
