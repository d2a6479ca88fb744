// Threads take boxes that fit their caches, and advance each many iterations before the next.
#include <omp.h>

#include <algorithm>
#include <cstring>

#include "patch.hpp"

namespace stencil {
namespace {

constexpr Int64 box_bytes = Int64{192} * 1024;  // two copies with their halos fit a core's L2
constexpr Int64 most_sheets = 64;
constexpr Int64 most_depth = 64;

struct Tiling {
  std::array<Int64, 3> sides{};  ///< of a box
  Int64 sheets = 1;
  Int64 depth = 1;

  Int64 passes(const Window& window) const { return kp::ceil_div(window.iterations, depth); }
};

Tiling choose_tiling(const Window& window, Int64 threads) {
  const Grid& grid = window.grid;
  Tiling tiling{{grid.axes[0].extent, grid.axes[1].extent, grid.axes[2].extent},
                std::min(grid.sheets.axes[3].extent, most_sheets)};
  auto& sides = tiling.sides;
  const Int64 cell_bytes = std::max<Int64>(kp::size_of(window.dtype), sizeof(float));
  const Int64 most_cells = std::clamp<Int64>(grid.cells / threads, 8192, box_bytes / cell_bytes);
  while (sides[0] * sides[1] * sides[2] * tiling.sheets > most_cells) {
    // Halve the side that has most to spare over its halo. Rows stay long, for the vector loop.
    std::array<double, 3> spare{};
    for (int k = 0; k < 3; ++k) {
      spare[k] =
          static_cast<double>(sides[k] - 1) / (grid.axes[k].radius + 0.25) / (k == 2 ? 6 : 1);
    }
    Int64& side = sides[std::ranges::max_element(spare) - spare.begin()];
    side = kp::ceil_div(side, 2);
  }
  // Halos are computed twice, so they may add only a fraction to a side.
  Int64 depth = window.iterations;
  for (int k = 0; k < 3; ++k) {
    const Int64 radius = grid.axes[k].radius;
    if (radius == 0 || sides[k] == grid.axes[k].extent) continue;
    depth = std::min({depth, sides[k] / (6 * radius), most_depth});
  }
  if (depth > 1)
    tiling.depth = kp::ceil_div(window.iterations, kp::ceil_div(window.iterations, depth));
  return tiling;
}

class Boxes {
public:
  Boxes(const Grid& grid, const Tiling& tiling) : grid_(grid), tiling_(tiling) {}

  Int64 count() const {
    return along(0) * along(1) * along(2) * groups() * (grid_.sheets.count() / adjacent_sheets());
  }

  Box operator[](Int64 index) const {
    Box box;
    const Int64 sheet = index % groups() * tiling_.sheets;
    index /= groups();
    for (int k = 2; k >= 0; index /= along(k--)) {
      const Int64 first = index % along(k) * tiling_.sides[k];
      box.ranges[k] = {first, std::min(first + tiling_.sides[k], grid_.axes[k].extent)};
    }
    box.first_cell = grid_.sheets.first_cell(index * adjacent_sheets() + sheet);
    box.sheets = std::min(tiling_.sheets, adjacent_sheets() - sheet);
    return box;
  }

private:
  Int64 along(int k) const { return kp::ceil_div(grid_.axes[k].extent, tiling_.sides[k]); }
  Int64 adjacent_sheets() const { return grid_.sheets.axes[3].extent; }
  Int64 groups() const { return kp::ceil_div(adjacent_sheets(), tiling_.sheets); }

  Grid grid_;
  Tiling tiling_;
};

template <class Number>
void run(const kp::Call& call, const Window& window, const Tiling& tiling) {
  const Boxes boxes(window.grid, tiling);
  const Int64 count = boxes.count();
  const auto threads = static_cast<int>(std::min<Int64>(omp_get_max_threads(), count));
  std::vector<Patch<Number>> patches;  // made here, since no exception may leave a parallel region
  patches.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    patches.emplace_back(window, boxes[0], depth_of_pass(window, tiling.depth, 0));
  }
  const void* source = window.has_source ? source_of<void>(call) : nullptr;
  alternate<void>(call, tiling.passes(window), [&](const void* from, void* to, Int64 pass) {
#pragma omp parallel for schedule(guided) num_threads(threads)
    for (Int64 index = 0; index < count; ++index) {
      Patch<Number>& patch = patches[omp_get_thread_num()];
      patch.load(boxes[index], depth_of_pass(window, tiling.depth, pass), from, source);
      patch.advance(false);
      patch.store(to);
    }
  });
}

Tiling tiling_of(const kp::Problem& problem, const Window& window) {
  Tiling tiling = choose_tiling(window, omp_get_max_threads());
  if (rounds_between_passes(window))
    tiling.depth = rounding_period_on_cpu(window_of(problem.whole().value_or(problem)));
  return tiling;
}

kp::Launcher prepare(const kp::Problem& problem) {
  const Window window = window_of(problem);
  return [window, tiling = tiling_of(problem, window)](const kp::Call& call) {
    if (window.iterations == 0) {
      std::memcpy(call.out<void>(), call.in<void>(0), window.grid_bytes());
      return;
    }
    kp::visit(window.dtype, [&]<class T>(T) { run<kp::Compute<T>>(call, window, tiling); });
  };
}

std::size_t workspace(const kp::Problem& problem) {
  const Window window = window_of(problem);
  return spare_grid_bytes(window, tiling_of(problem, window).passes(window));
}

const kp::Implementation cpu({
    .operation = "stencil",
    .name = "cpu",
    .summary = "threaded and vectorised, many iterations in each trip to memory",
    .priority = 10,
    .flags = kp::repeatable | kp::concurrent | kp::unaligned,
    .workspace = workspace,
    .prepare = prepare,
});

}  // namespace

void run_on_cpu(const kp::Call& call, const Window& window) {
  if (window.grid.cells == 0) return;
  const Tiling tiling = choose_tiling(window, omp_get_max_threads());
  kp::visit(window.dtype, [&]<class T>(T) { run<kp::Compute<T>>(call, window, tiling); });
}

// It counts on a usual number of threads, so that the bits are the same with any.
Int64 rounding_period_on_cpu(const Window& window) {
  return rounds_between_passes(window) ? choose_tiling(window, 8).depth : 1;
}

}  // namespace stencil
