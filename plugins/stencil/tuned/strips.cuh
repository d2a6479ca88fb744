// The kernel for windows too wide for registers: one iteration, by the tuned correlation's strips.
#include "constants.hpp"
#include "correlate/strips.cuh"
#include "grid.hpp"

namespace stencil {

extern "C" __global__ void __launch_bounds__(correlate::threads, correlate::resident_blocks)
    stencil_strips(const correlate::Layout layout, const Stored* __restrict__ from,
                   const Stored* __restrict__ source, Stored* __restrict__ to) {
  const auto is_kept = [&](Int64 cell) {
    return boundary == Boundary::fixed && layout.filter.leaves_the_grid(cell);
  };
  kp::wait_for_previous_kernel();
  correlate::sum_strip(layout.filter, layout.view, from, weights, cval(),
                       [&](Int64 cell, Number sum) {
                         if constexpr (has_source) sum += kp::cast<Number>(source[cell]);
                         to[cell] = is_kept(cell) ? from[cell] : kp::cast<Stored>(sum);
                       });
}

}  // namespace stencil
