// The textbook's stencil, which naive.cu and shared.cu teach from: a matrix of floats, and a square
// window whose size the compiler knows. Every other step goes to general/.
#pragma once

#include <kernelpipe/cuda.hpp>

#include "window.hpp"

namespace stencil {
namespace {

inline constexpr int widest_radius = 4;

/// Which weights are not zero. A zero must not read its cell, which may hold an infinity.
enum class Pattern : std::uint8_t { box, star, other };

template <class T, int r, Pattern pattern>
struct Weights {
  static constexpr int radius = r;
  T values[2 * r + 1][2 * r + 1];

  __device__ T at(int j, int i) const { return values[j + r][i + r]; }
  __device__ bool has(int j, int i) const {
    if (pattern == Pattern::star) return j == 0 || i == 0;
    return pattern == Pattern::box || at(j, i) != 0;
  }
};

template <class T>
struct Plane {
  int height, width;
  int kept_rows, kept_columns;  ///< at each edge, by `boundary: fixed`
  Boundary boundary;
  T cval;

  __device__ bool is_near_edge(int y, int x, int rows, int columns) const {
    return y < rows || y >= height - rows || x < columns || x >= width - columns;
  }

  /// What the boundary puts at a position, inside the grid or not.
  __device__ T read(const T* cells, int y, int x) const {
    if (!is_near_edge(y, x, 0, 0)) return cells[y * width + x];
    if (!kp::has_images(boundary)) return cval;
    return cells[kp::fold(boundary, y, height) * width + kp::fold(boundary, x, width)];
  }

  template <class Weights, int r = Weights::radius>
  __device__ T sum_near_edge(const Weights& weights, const T* cells, int y, int x) const {
    T sum = 0;
#pragma unroll 1  // few threads come here, and all would pay for its registers
    for (int tap = 0; tap < (2 * r + 1) * (2 * r + 1); ++tap) {
      const int j = tap / (2 * r + 1) - r, i = tap % (2 * r + 1) - r;
      if (weights.has(j, i)) sum += weights.at(j, i) * read(cells, y + j, x + i);
    }
    return sum;
  }

  __device__ void write(T sum, int y, int x, const T* from, const T* source, T* to) const {
    const int cell = y * width + x;
    if (source != nullptr) sum += source[cell];
    if (is_near_edge(y, x, kept_rows, kept_columns)) sum = from[cell];
    to[cell] = sum;
  }
};

inline int radius_of(const Window& window) {
  return std::max({1, window.grid.axes[1].radius, window.grid.axes[2].radius});
}

inline bool is_plane(const Window& window) {
  const Grid& grid = window.grid;
  return (window.dtype == kp::DType::float32 || window.dtype == kp::DType::float64) &&
         window.iterations > 0 && window.axes.size() == 2 && grid.sheets.count() == 1 &&
         radius_of(window) <= widest_radius && grid.axes[1].extent <= Int64{65'535} * 8 &&
         grid.cells > 0 && grid.cells <= Int64{1} << 29;
}

inline Pattern pattern_of(const Window& window) {
  const std::size_t across = 2 * static_cast<std::size_t>(radius_of(window)) + 1;
  if (window.taps.size() == across * across) return Pattern::box;
  const auto is_on_an_arm = [](const auto& tap) {
    return tap.offset[1] == 0 || tap.offset[2] == 0;
  };
  const bool is_star = window.taps.size() == 2 * across - 1 &&
                       std::all_of(window.taps.begin(), window.taps.end(), is_on_an_arm);
  return is_star ? Pattern::star : Pattern::other;
}

template <class T, int r, Pattern pattern, class Pass>
kp::Launcher launcher_with(const Window& window, Pass pass) {
  const Axis &y = window.grid.axes[1], &x = window.grid.axes[2];
  const bool keeps = window.grid.boundary == Boundary::fixed;
  const Plane<T> plane{.height = static_cast<int>(y.extent),
                       .width = static_cast<int>(x.extent),
                       .kept_rows = keeps ? y.radius : 0,
                       .kept_columns = keeps ? x.radius : 0,
                       .boundary = window.grid.boundary,
                       .cval = window.cval_as<T>()};
  Weights<T, r, pattern> weights{};
  for (const Tap<double>& tap : window.taps)
    weights.values[tap.offset[1] + r][tap.offset[2] + r] = static_cast<T>(tap.weight);
  return [=, iterations = window.iterations](const kp::Call& call) {
    alternate<T>(call, iterations, [&](const T* from, T* to, Int64) {
      pass(call, plane, weights, from, source_of<T>(call), to);
    });
  };
}

template <class T, int r = 1, class Pass>
kp::Launcher launcher_of_type(const Window& window, Pass pass) {
  if constexpr (r < widest_radius) {
    if (radius_of(window) > r) return launcher_of_type<T, r + 1>(window, pass);
  }
  const Pattern pattern = pattern_of(window);
  if (pattern == Pattern::box) return launcher_with<T, r, Pattern::box>(window, pass);
  if (pattern == Pattern::star) return launcher_with<T, r, Pattern::star>(window, pass);
  return launcher_with<T, r, Pattern::other>(window, pass);
}

/// Calls `pass(call, plane, weights, from, source, to)` once an iteration.
template <class Pass>
kp::Launcher launcher_on_plane(const Window& window, Pass pass) {
  return window.dtype == kp::DType::float32 ? launcher_of_type<float>(window, pass)
                                            : launcher_of_type<double>(window, pass);
}

}  // namespace
}  // namespace stencil
