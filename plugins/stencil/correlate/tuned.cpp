// The tuned correlation: picks a tile and a strip, and has strips.cuh compiled for them.
#include <algorithm>
#include <cmath>
#include <kernelpipe/jit.hpp>

#include "correlate/strips.hpp"

namespace stencil::correlate {
namespace {

Strips choose(const kp::Problem& problem, const Correlation& correlation) {
  const Strips best = quickest_strips(correlation.view, correlation.frame.dtype, problem.device(),
                                      problem.config());
  if (std::isinf(best.slots)) throw kp::Refusal("no such tile fits this window and grid");
  return best;
}

// On a stack of tiny grids, most of each tile's threads would have nothing to do.
kp::Support supports(const kp::Problem& problem) {
  constexpr double naive_slots_a_tap = 20;
  constexpr double naive_slots_a_cell = 150;
  const Correlation correlation = correlation_of(problem);
  const Int64 cells = correlation.frame.grid.cells;
  if (cells == 0) return {.priority = 40};
  const Int64 waves =
      kp::ceil_div(cells, Int64{Strips::threads} * problem.device().multiprocessors);
  const double naive_slots =
      static_cast<double>(std::max<Int64>(waves, 4)) *
      (naive_slots_a_cell + naive_slots_a_tap * static_cast<double>(problem.input(1).size()));
  return {.priority = choose(problem, correlation).slots < naive_slots ? 40 : 8};
}

kp::Launcher prepare(const kp::Problem& problem) {
  const Correlation correlation = correlation_of(problem);
  const Window& frame = correlation.frame;
  if (frame.grid.cells == 0) return [](const kp::Call&) {};
  const Strips choice = choose(problem, correlation);
  kp::JitRequest request{.source = {"correlate.cu", "#include \"correlate/tuned.cuh\"\n"},
                         .headers = kp::embedded_sources(),
                         .kernel = "correlate_strips",
                         .block_threads = Strips::threads,
                         .dynamic_shared_bytes = static_cast<int>(
                             shared_bytes(choice.tiling, number_bytes(frame.dtype)))};
  request.headers.push_back(
      {"strip_constants.hpp",
       constants_for(choice, frame.dtype, type_name(problem.input(1).dtype))});
  const kp::JitKernel kernel(problem.device(), request);
  return [kernel, correlation, blocks = choice.tiling.tiles()](const kp::Call& call) {
    kp::visit(correlation.frame.dtype, [&]<class T>(T) {
      kernel.launch(call, blocks, correlation.filter, correlation.view, call.in<void>(0),
                    call.in<void>(1), correlation.frame.cval_as<kp::Compute<T>>(),
                    call.out<void>());
    });
  };
}

kp::ImplementationSpec tuned_on(kp::DeviceKind device) {
  return {.operation = "correlate",
          .name = "tuned",
          .summary = "compiled for the window's shape; strips of sums in registers",
          .device = device,
          .flags = kp::loop_safe | kp::repeatable | kp::jit | kp::concurrent,
          .configs = {"strip=4", "strip=8", "strip=16", "width=64", "width=256"},
          .supports = supports,
          .prepare = prepare};
}

const kp::Implementation emulated(tuned_on(kp::DeviceKind::emulator));
#ifdef KP_WITH_CUDA
const kp::Implementation native(tuned_on(kp::DeviceKind::cuda));
#endif

}  // namespace
}  // namespace stencil::correlate
