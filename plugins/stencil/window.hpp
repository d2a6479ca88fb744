// A stencil step's parameters, checked and put in one form for every implementation.
#pragma once

#include <array>
#include <kernelpipe/declare.hpp>
#include <type_traits>
#include <vector>

#include "grid.hpp"

namespace stencil {

/// In the order of Boundary.
inline constexpr std::array boundary_names{"constant", "nearest", "wrap",
                                           "reflect",  "mirror",  "fixed"};

struct Window {
  kp::DType dtype = kp::DType::float32;
  Grid grid{};
  /// The tensor's axes that the window spans, ascending. They are the last of the grid's three.
  std::vector<int> axes{};
  std::vector<Tap<double>> taps{};  ///< ordered by z, then y, then x
  double cval = 0;
  Int64 whole_cval = 0;  ///< exact, for integer grids
  Int64 iterations = 1;
  bool has_source = false;

  /// `Number` is a float type, or the unsigned type in which integers wrap.
  template <class Number>
  static Number convert(double weight) {
    using Via = std::conditional_t<std::is_integral_v<Number>, Int64, double>;
    return static_cast<Number>(static_cast<Via>(weight));
  }
  template <class Number>
  Number cval_as() const {
    return std::is_integral_v<Number> ? static_cast<Number>(whole_cval) : static_cast<Number>(cval);
  }
  template <class Number>
  std::vector<PlacedTap<Number>> taps_as() const {
    std::vector<PlacedTap<Number>> converted;
    converted.reserve(taps.size());
    for (const Tap<double>& tap : taps) {
      const auto& [z, y, x] = tap.offset;
      converted.push_back(
          {{{z, y, x}, convert<Number>(tap.weight)},
           z * grid.axes[0].stride + y * grid.axes[1].stride + x * grid.axes[2].stride});
    }
    return converted;
  }

  std::size_t grid_bytes() const { return grid.cells * kp::size_of(dtype); }
};

/// Within so many iterations, `tuned` may hold the cells scaled down, by no more than this.
inline constexpr int longest_scaling_period = 4;
inline constexpr std::size_t most_scaled_taps = 16;  ///< with more, there is little to gain
inline double least_scale(kp::DType dtype) {
  return dtype == kp::DType::float64 ? 0x1p-48 : 0x1p-16;
}

/// Throws a Refusal that names the parameter at fault.
Window window_of(const kp::Problem& problem);

/// The grid's axis for each axis of the weights.
std::vector<int> read_axes(const kp::Problem& problem);

/// What `stencil` and `correlate` share: the grid, its boundary and `cval`. It has no taps.
Window frame_of(const kp::Problem& problem, const std::vector<int>& axes);

/// Needs the workspace of alternate().
void run_on_cpu(const kp::Call& call, const Window& window);

/// The step's `source`, or null.
template <class T>
const T* source_of(const kp::Call& call) {
  return call.input_count() > 1 ? call.in<T>(1) : nullptr;
}

/// Calls `pass(from, to, index)` so that the passes alternate between the output and the start of
/// the workspace, and the last one writes the output.
template <class T, class Pass>
void alternate(const kp::Call& call, Int64 passes, Pass pass) {
  const T* from = call.in<T>(0);
  for (Int64 index = 0; index < passes; ++index) {
    T* to = (passes - index) % 2 == 1 ? call.out<T>() : call.workspace<T>();
    pass(from, to, index);
    from = to;
  }
}

/// The workspace that alternate() needs.
inline std::size_t spare_grid_bytes(const Window& window, Int64 passes) {
  return passes > 1 ? window.grid_bytes() : 0;
}

/// Every pass but the last is `depth` deep.
inline Int64 depth_of_pass(const Window& window, Int64 depth, Int64 index) {
  return std::min(depth, window.iterations - index * depth);
}

/// A 16-bit grid is rounded after each pass, so the depth of the passes decides its bits.
inline bool rounds_between_passes(const Window& window) { return kp::size_of(window.dtype) == 2; }

/// After how many iterations `cpu` and `tuned` repeat their way of rounding.
Int64 rounding_period_on_cpu(const Window& window);
Int64 rounding_period_on_gpu(const kp::Problem& problem);

}  // namespace stencil
