// naive.cu for any rank, window, dtype and size. The window is a table of taps, read at run time.
#pragma once

#include "general/blocks.cuh"
#include "general/upload.cuh"

namespace stencil::general {
namespace {

template <class T, class Number = kp::Compute<T>>
__global__ void __launch_bounds__(block_threads, resident_blocks)
    update(const Grid grid, const PlacedTap<Number>* taps, int tap_count, Number cval,
           const T* from, const T* source, T* to) {
  // Widened before the multiplication, which would overflow 32 bits.
  const Int64 cell = Int64{blockIdx.x} * block_threads + threadIdx.x;
  if (cell >= grid.cells) return;
  Int64 at[3];
  for (int k = 0; k < 3; ++k) at[k] = grid.axes[k].coordinate_of(cell);
  if (is_kept(grid, at)) {
    to[cell] = from[cell];
    return;
  }
  auto sum = window_sum<Number>(grid, taps, tap_count, cval, from + cell, at);
  if (source != nullptr) sum += kp::cast<Number>(source[cell]);
  to[cell] = kp::cast<T>(sum);
}

template <class T>
void run(const kp::Call& call, const Window& window) {
  using Number = kp::Compute<T>;
  auto* taps = reinterpret_cast<PlacedTap<Number>*>(call.workspace() + tables_offset(window));
  upload(call, window.taps_as<Number>(), taps);
  const kp::Grid launch{kp::blocks_for(window.grid.cells, block_threads), block_threads};
  alternate<T>(call, window.iterations, [&](const T* from, T* to, Int64) {
    kp::launch(call, update<T>, launch, window.grid, taps, static_cast<int>(window.taps.size()),
               window.cval_as<Number>(), from, source_of<T>(call), to);
  });
}

std::size_t workspace(const kp::Problem& problem) {
  const Window window = window_of(problem);
  return tables_offset(window) + window.taps.size() * sizeof(PlacedTap<double>);
}

kp::Launcher prepare(const kp::Problem& problem) {
  return [window = window_of(problem)](const kp::Call& call) {
    if (window.iterations == 0) {
      kp::copy_bytes(call, call.out<void>(), call.in<void>(0), window.grid_bytes());
    } else {
      kp::visit(window.dtype, [&]<class T>(T) { run<T>(call, window); });
    }
  };
}

}  // namespace
}  // namespace stencil::general
