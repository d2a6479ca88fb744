// Correlation through global memory alone: one thread a cell, and two loads a multiply-add.
#include "correlate/weights.cuh"

namespace stencil::correlate {
namespace {

constexpr int block_threads = 256;

template <class T, class Number = kp::Compute<T>>
__global__ void sum_from_global(const Filter filter, const T* grid, const Number* weights,
                                Number cval, T* out, Int64 cells) {
  const Int64 cell = Int64{blockIdx.x} * block_threads + threadIdx.x;
  if (cell < cells) out[cell] = kp::cast<T>(weighted_sum(filter, grid, weights, cval, cell));
}

kp::Launcher prepare(const kp::Problem& problem) {
  return [correlation = correlation_of(problem)](const kp::Call& call) {
    const Window& frame = correlation.frame;
    kp::visit(frame.dtype, [&]<class T>(T) {
      using Number = kp::Compute<T>;
      kp::launch(call, sum_from_global<T>,
                 {kp::blocks_for(frame.grid.cells, block_threads), block_threads},
                 correlation.filter, call.in<T>(0), weights_as<Number>(call),
                 frame.cval_as<Number>(), call.out<T>(), frame.grid.cells);
    });
  };
}

const kp::Implementation naive({
    .operation = "correlate",
    .name = "naive",
    .summary = "one thread a cell, reading its window from global memory",
    .device = kp::gpu,
    .priority = 10,
    .flags = kp::loop_safe | kp::repeatable,
    .workspace = converted_bytes,
    .prepare = prepare,
});

}  // namespace
}  // namespace stencil::correlate
