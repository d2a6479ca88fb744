// How far a window reaches across the rows that ranks share.
#include <kernelpipe/partition.hpp>

#include "correlate/correlation.hpp"

namespace stencil {
namespace {

// The window's axes are the last of its three.
Int64 radius_along_rows(const Window& window, const std::array<int, 3>& radii) {
  return window.axes.front() == 0 ? radii[3 - window.axes.size()] : 0;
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
  if (window.taps.size() <= most_scaled_taps) partition.repeats_together = longest_scaling_period;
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
