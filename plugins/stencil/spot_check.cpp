// Reference values for a few small boxes: the grid's two far corners first, then random places.
#include <omp.h>

#include <algorithm>
#include <random>

#include "patch.hpp"
#include "verify.hpp"

namespace stencil {
namespace {

constexpr double products_a_second = 3e9;  // on one core
constexpr Int64 cells_worth_threads = 1 << 20;
constexpr Int64 most_held_cells = Int64{1} << 25;
constexpr int most_boxes = 32;

Int64 held_cells(const Grid& grid, const Box& box, Int64 depth) {
  Int64 cells = 1;
  for (int k = 0; k < 3; ++k) cells *= with_halo(grid, k, box.ranges[k], depth).size();
  return cells;
}

// The halo shrinks as the iterations go by; a few depths are enough to estimate its mean.
double products_for(const Window& window, const Box& box) {
  constexpr int samples = 8;
  double cells = 0;
  for (int sample = 1; sample <= samples; ++sample) {
    cells +=
        static_cast<double>(held_cells(window.grid, box, window.iterations * sample / samples));
  }
  return cells / samples * static_cast<double>(window.iterations + 1) *
         static_cast<double>(window.taps.size() + 2);
}

Box choose_box(const Window& window, int number, std::mt19937_64& random) {
  const auto pick = [&](Int64 choices) -> Int64 {
    return number == 0 ? 0 : number == 1 ? choices - 1 : static_cast<Int64>(random() % choices);
  };
  const Int64 side = window.axes.size() == 1 ? 64 : window.axes.size() == 2 ? 8 : 4;
  Box box{.first_cell = window.grid.sheets.first_cell(pick(window.grid.sheets.count()))};
  for (int k = 0; k < 3; ++k) {
    const Int64 size = std::min(side, window.grid.axes[k].extent);
    const Int64 first = pick(window.grid.axes[k].extent - size + 1);
    box.ranges[k] = {first, first + size};
  }
  return box;
}

template <class T>
void check_box(const kp::Problem& problem, const Window& window, const Box& box, kp::Spots& spots) {
  Patch<kp::Wide<T>> patch(window, box, window.iterations);
  patch.load(box, window.iterations, problem.input(0).data,
             window.has_source ? problem.input(1).data : nullptr);
  patch.advance(held_cells(window.grid, box, window.iterations) > cells_worth_threads);
  const Axis* axes = window.grid.axes;
  for (Int64 z = box.ranges[0].first; z < box.ranges[0].end; ++z) {
    for (Int64 y = box.ranges[1].first; y < box.ranges[1].end; ++y) {
      for (Int64 x = box.ranges[2].first; x < box.ranges[2].end; ++x) {
        spots.add(box.first_cell + z * axes[0].stride + y * axes[1].stride + x * axes[2].stride,
                  kp::cast<T>(patch.at(z, y, x)));
      }
    }
  }
}

}  // namespace

void spot_check(const kp::Problem& problem, kp::Spots& spots) {
  check_boxes(problem, window_of(problem), spots);
}

void check_boxes(const kp::Problem& problem, const Window& window, kp::Spots& spots) {
  if (window.grid.cells == 0) return;
  std::mt19937_64 random(spots.seed());
  double seconds_spent = 0;
  for (int number = 0; number < most_boxes; ++number) {
    const Box box = choose_box(window, number, random);
    const Int64 cells = held_cells(window.grid, box, window.iterations);
    const bool is_shared = cells > cells_worth_threads && window.axes.size() > 1;
    const int threads = is_shared ? std::min(omp_get_max_threads(), 8) : 1;
    const double seconds = products_for(window, box) / products_a_second / threads;
    // A slow check is better than none.
    if (seconds_spent + seconds > (seconds_spent == 0 ? 4 : 0.7) || cells > most_held_cells)
      continue;
    seconds_spent += seconds;
    kp::visit(window.dtype, [&]<class T>(T) { check_box<T>(problem, window, box, spots); });
  }
}

}  // namespace stencil
