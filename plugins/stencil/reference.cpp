#include <utility>

#include "window.hpp"

namespace stencil {
namespace {

// The grid stays in 64 bits from the first iteration to the last, whatever its dtype.
template <class T>
void run(const kp::Call& call, const Window& window) {
  using Wide = kp::Wide<T>;
  using Sum = std::conditional_t<std::is_same_v<T, double>, long double, Wide>;
  const Grid& grid = window.grid;
  const std::vector<PlacedTap<Wide>> taps = window.taps_as<Wide>();
  const T* source = source_of<T>(call);
  Wide* now = call.workspace<Wide>();
  Wide* next = now + grid.cells;

  for (Int64 i = 0; i < grid.cells; ++i) now[i] = kp::cast<Wide>(call.in<T>(0)[i]);
  for (Int64 iteration = 0; iteration < window.iterations; ++iteration) {
#pragma omp parallel for if (grid.cells > 50'000)
    for (Int64 i = 0; i < grid.cells; ++i) {
      const Int64 at[3]{grid.axes[0].coordinate_of(i), grid.axes[1].coordinate_of(i),
                        grid.axes[2].coordinate_of(i)};
      Sum sum = window_sum<Sum>(grid, taps.data(), static_cast<int>(taps.size()),
                                window.cval_as<Wide>(), now + i, at);
      if (source != nullptr) sum += kp::cast<Sum>(source[i]);
      next[i] = is_kept(grid, at) ? now[i] : static_cast<Wide>(sum);
    }
    std::swap(now, next);
  }
  for (Int64 i = 0; i < grid.cells; ++i) call.out<T>()[i] = kp::cast<T>(now[i]);
}

void launch(const kp::Call& call) {
  const Window window = window_of(call);
  kp::visit(window.dtype, [&]<class T>(T) { run<T>(call, window); });
}

std::size_t workspace(const kp::Problem& problem) {
  return 2 * problem.input(0).size() * sizeof(double);
}

const kp::Implementation reference({
    .operation = "stencil",
    .name = "reference",
    .summary = "cell by cell, in higher precision",
    .flags = kp::repeatable,
    .workspace = workspace,
    .launch = launch,
});

}  // namespace
}  // namespace stencil
