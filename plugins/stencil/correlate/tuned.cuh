// The tuned correlation: strips.cuh, with weights that are a tensor.
#include "correlate/strips.cuh"

using namespace stencil::correlate;

extern "C" __global__ void __launch_bounds__(threads, resident_blocks)
    correlate_strips(const Filter filter, const View sizes, const Stored* __restrict__ grid,
                     const Weight* __restrict__ weights, Number cval, Stored* __restrict__ out) {
  sum_strip(filter, sizes, grid, weights, cval,
            [&](Int64 cell, Number sum) { out[cell] = kp::cast<Stored>(sum); });
}
