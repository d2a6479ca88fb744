#include "window.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <sstream>

namespace stencil {
namespace {

using kp::Refusal;
using std::to_string;

constexpr Int64 most_window_cells = Int64{1} << 22;
constexpr Int64 most_iterations = Int64{1} << 40;

std::string describe_grid(const kp::Problem& problem) {
  return problem.input_name(0) + " is " + kp::to_string(problem.input(0));
}

std::string to_text(double number) {
  std::ostringstream text;
  text << number;
  return text.str();
}

kp::Array ones_within(Int64 radius, std::size_t rank) {
  if (radius < 0) throw Refusal("radius cannot be negative", "radius");
  if (std::pow(2 * static_cast<double>(radius) + 1, rank) > most_window_cells) {
    throw Refusal("a window may hold at most " + to_string(most_window_cells) +
                      " cells, and radius " + to_string(radius) + " on " + to_string(rank) +
                      " axes gives more",
                  "radius");
  }
  const kp::Shape shape(rank, 2 * radius + 1);
  return {shape, std::vector<double>(kp::element_count(shape), 1)};
}

void check_weights_shape(const kp::Problem& problem, const kp::Shape& shape, std::size_t rank) {
  const std::string found = "the weights have shape " + kp::to_string(shape);
  if (shape.empty() || shape.size() > 3) {
    throw Refusal(found + ", but need 1 to 3 axes, such as [1, -2, 1]", "weights");
  }
  if (shape.size() != rank && problem.has("axes")) {
    throw Refusal(found + ", but `axes` names " + to_string(rank), "axes");
  }
  if (shape.size() != rank) {
    const std::string example = shape.size() == 1 ? "[0]" : "[0, 1]";
    const std::string fix =
        shape.size() < rank ? "; say which axes they span, such as `axes: " + example + "`" : "";
    throw Refusal(found + ", but " + describe_grid(problem) + fix, "weights");
  }
  if (std::ranges::any_of(shape, [](Int64 extent) { return extent % 2 == 0; })) {
    throw Refusal(found + ", but each extent must be odd to have a centre; pad them with zeros",
                  "weights");
  }
}

void check_weight(const kp::Problem& problem, double weight) {
  const kp::DType dtype = problem.input(0).dtype;
  if (!std::isfinite(weight)) throw Refusal("a weight is " + to_text(weight), "weights");
  if (!kp::is_float(dtype) && weight != std::trunc(weight)) {
    throw Refusal("integer grids need integer weights, but " + describe_grid(problem) +
                      " and a weight is " + to_text(weight) + "; give the grid `dtype: float32`",
                  "weights");
  }
  // Lists arrive as float64, which may already have rounded a larger integer.
  const double largest = !kp::is_float(dtype)          ? 0x1p53
                         : dtype == kp::DType::float64 ? std::numeric_limits<double>::max()
                                                       : std::numeric_limits<float>::max();
  if (std::abs(weight) > largest) {
    throw Refusal("the weight " + to_text(weight) + " is too large: " + describe_grid(problem),
                  "weights");
  }
}

kp::Array read_weights(const kp::Problem& problem, std::size_t rank) {
  if (problem.has("weights") && problem.has("radius")) {
    throw Refusal("give `weights` or `radius`, not both", "radius");
  }
  if (problem.has("radius")) return ones_within(problem.integer("radius"), rank);
  if (!problem.has("weights")) {
    throw Refusal("needs `weights`, such as [1, -2, 1], or `radius` for the plain sum of a window");
  }
  kp::Array weights = problem.array("weights");
  check_weights_shape(problem, weights.shape, rank);
  for (const double weight : weights.values) check_weight(problem, weight);
  return weights;
}

Boundary read_boundary(const kp::Problem& problem) {
  const std::string name = problem.text("boundary");
  return static_cast<Boundary>(std::ranges::find(boundary_names, name) - boundary_names.begin());
}

void read_cval(const kp::Problem& problem, Window& window) {
  if (window.grid.boundary != Boundary::constant) return;
  window.cval = problem.number("cval");
  if (kp::is_float(window.dtype)) return;
  window.whole_cval = problem.integer("cval");
  const bool fits = window.dtype == kp::DType::int64 ||
                    window.whole_cval == static_cast<kp::Int32>(window.whole_cval);
  if (static_cast<double>(window.whole_cval) != window.cval || !fits) {
    throw Refusal(describe_grid(problem) + ", which cannot hold " + to_text(window.cval), "cval");
  }
}

// Neighbouring axes that the window does not span merge into one axis of sheets.
void lay_out(const kp::Shape& shape, Window& window) {
  Grid& grid = window.grid;
  int slot = 3;
  grid.cells = 1;
  for (auto axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    if (std::ranges::count(window.axes, axis) > 0) {
      grid.axes[--slot] = {shape[axis], grid.cells};
      grid.sheets.axes[slot].stride = grid.cells * shape[axis];
    } else {
      grid.sheets.axes[slot].extent *= shape[axis];
    }
    grid.cells *= shape[axis];
  }
}

void place_taps(const kp::Array& weights, const std::vector<int>& axes, Window& window) {
  std::vector<Int64> slots;
  slots.reserve(axes.size());
  for (const int axis : axes) {
    slots.push_back(3 - (window.axes.end() - std::ranges::find(window.axes, axis)));
  }
  for (std::size_t flat = 0; flat < weights.values.size(); ++flat) {
    Tap<double> tap{{}, weights.values[flat]};
    auto rest = static_cast<Int64>(flat);
    for (std::size_t k = axes.size(); k-- > 0; rest /= weights.shape[k]) {
      const auto offset = static_cast<int>(rest % weights.shape[k] - weights.shape[k] / 2);
      tap.offset[slots[k]] = offset;
      // A rim of zeros reads nothing, but it does count toward what `fixed` keeps.
      int& radius = window.grid.axes[slots[k]].radius;
      if (tap.weight != 0 || window.grid.boundary == Boundary::fixed) {
        radius = std::max(radius, std::abs(offset));
      }
    }
    if (tap.weight != 0) window.taps.push_back(tap);
  }
  if (axes == window.axes) return;
  std::sort(window.taps.begin(), window.taps.end(), [](const auto& a, const auto& b) {
    return std::ranges::lexicographical_compare(a.offset, b.offset);
  });
}

}  // namespace

std::vector<int> read_axes(const kp::Problem& problem) {
  const int rank = problem.input(0).rank();
  std::vector<int> axes;
  if (!problem.has("axes")) {
    if (rank == 0)
      throw Refusal("needs a grid with at least one axis, but " + describe_grid(problem));
    if (rank > 3) {
      throw Refusal("a window spans at most 3 axes, but " + describe_grid(problem) +
                    "; say which with `axes`, such as `axes: [-2, -1]`");
    }
    axes.resize(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
  }
  for (const Int64 written : problem.integers("axes")) {
    if (written < -rank || written >= rank) {
      throw Refusal("there is no axis " + to_string(written) + ": " + describe_grid(problem),
                    "axes");
    }
    const auto axis = static_cast<int>(written < 0 ? written + rank : written);
    if (std::ranges::count(axes, axis) > 0) {
      throw Refusal("axis " + to_string(axis) + " is named twice", "axes");
    }
    axes.push_back(axis);
  }
  if (axes.empty() || axes.size() > 3) {
    throw Refusal("a window spans 1 to 3 axes, not " + to_string(axes.size()), "axes");
  }
  return axes;
}

Window frame_of(const kp::Problem& problem, const std::vector<int>& axes) {
  Window window{.dtype = problem.input(0).dtype, .axes = axes};
  window.grid.boundary = read_boundary(problem);
  read_cval(problem, window);
  std::ranges::sort(window.axes);
  lay_out(problem.input(0).shape, window);
  return window;
}

Window window_of(const kp::Problem& problem) {
  kp::common_dtype(problem);
  const bool has_source = problem.input_count() > 1;
  if (has_source && problem.input(1).shape != problem.input(0).shape) {
    throw Refusal("the source needs the grid's shape, but " + describe_grid(problem) + " and " +
                  problem.input_name(1) + " is " + kp::to_string(problem.input(1)));
  }
  const Int64 iterations = problem.integer("iterations");
  if (iterations < 0 || iterations > most_iterations) {
    throw Refusal("iterations must be from 0 to 2^40, not " + to_string(iterations), "iterations");
  }
  const std::vector<int> axes = read_axes(problem);
  const kp::Array weights = read_weights(problem, axes.size());
  Window window = frame_of(problem, axes);
  window.iterations = iterations;
  window.has_source = has_source;
  place_taps(weights, axes, window);
  return window;
}

}  // namespace stencil
