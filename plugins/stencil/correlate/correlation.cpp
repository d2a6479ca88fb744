#include "correlate/correlation.hpp"

#include <algorithm>
#include <cmath>

namespace stencil::correlate {
namespace {

using kp::Refusal;

void check_weights(const kp::Problem& problem, std::size_t rank) {
  constexpr Int64 most_weights = Int64{1} << 24;
  const kp::Tensor grid = problem.input(0);
  const kp::Tensor weights = problem.input(1);
  const std::string found = problem.input_name(1) + " is " + kp::to_string(weights);
  const std::string on_grid = problem.input_name(0) + " is " + kp::to_string(grid);
  if (weights.shape.size() != rank && problem.has("axes")) {
    throw Refusal(found + ", but `axes` names " + std::to_string(rank), "axes");
  }
  if (weights.shape.size() != rank) {
    const std::string example = weights.rank() == 1 ? "[0]" : "[0, 1]";
    const bool spans_some = weights.rank() > 0 && weights.shape.size() < rank;
    throw Refusal(
        "the weights need the grid's rank, but " + found + " and " + on_grid +
        (spans_some ? "; say which axes they span, such as `axes: " + example + "`" : ""));
  }
  if (weights.size() == 0 || weights.size() > most_weights) {
    throw Refusal("there must be 1 to 2^24 weights, but " + found);
  }
  if (!kp::is_float(grid.dtype) && kp::is_float(weights.dtype)) {
    throw Refusal("integer grids need integer weights, but " + on_grid + " and " + found +
                  "; give one of them the other's `dtype`");
  }
}

// One for each axis of the grid.
std::vector<Span> spans_of(const kp::Problem& problem, const std::vector<int>& axes) {
  const kp::Shape shape = problem.input(0).shape;
  const kp::Shape taps = problem.input(1).shape;
  std::vector<Span> spans(shape.size());
  Int64 stride = 1;
  for (std::size_t k = shape.size(); k-- > 0; stride *= shape[k]) spans[k] = {shape[k], stride};
  int weight_stride = 1;
  for (std::size_t k = axes.size(); k-- > 0; weight_stride *= static_cast<int>(taps[k])) {
    spans[axes[k]].taps = static_cast<int>(taps[k]);
    spans[axes[k]].weight_stride = weight_stride;
  }
  return spans;
}

View view_of(const std::vector<Span>& spans, Boundary boundary) {
  constexpr Int64 most_channels = 8;
  std::vector<Span> axes;  // with neighbours that have one tap merged
  for (const Span& span : spans) {
    if (span.taps == 1 && span.extent == 1) continue;
    if (span.taps == 1 && !axes.empty() && axes.back().taps == 1) {
      axes.back() = {axes.back().extent * span.extent, span.stride};
    } else {
      axes.push_back(span);
    }
  }
  const auto take = [&](std::vector<Span>::iterator axis) {
    const Span taken = *axis;
    axes.erase(axis);
    return taken;
  };
  View view{.x = {}, .y = {}, .outer = {}, .boundary = boundary};
  if (axes.size() > 1 && axes.back().taps == 1 && axes.back().extent <= most_channels) {
    view.channels = static_cast<int>(take(axes.end() - 1).extent);
  }
  if (!axes.empty()) view.x = take(axes.end() - 1);
  // Cells down a column share values, so y is the axis with the most taps. Among equals it is the
  // later one, unless that is short, so a slab of rows orders its sums as the whole grid does.
  std::ranges::reverse(axes);
  const auto merit = [](const Span& span) {
    return std::pair(span.taps, std::min<Int64>(span.extent, span.taps > 1 ? 16 : 64));
  };
  if (!axes.empty()) view.y = take(std::ranges::max_element(axes, {}, merit));
  view.outer_count = static_cast<int>(axes.size());
  std::ranges::copy(axes, view.outer);
  return view;
}

// A tap's weight is a float64, so an integer goes in as two that it holds exactly.
template <class Weight>
void add_taps(Window& window, Tap<double> tap, Weight weight) {
  tap.weight = kp::cast<double>(weight);
  if constexpr (std::is_same_v<Weight, Int64>) {
    if (!kp::is_float(window.dtype) && std::abs(tap.weight) >= 0x1p53) {
      const Int64 low = weight & 0xffffffff;
      tap.weight = static_cast<double>(low);
      window.taps.push_back(tap);
      tap.weight = static_cast<double>(weight - low);
    }
  }
  if (tap.weight != 0) window.taps.push_back(tap);
}

}  // namespace

Correlation correlation_of(const kp::Problem& problem) {
  const std::vector<int> axes = read_axes(problem);
  check_weights(problem, axes.size());
  const Window frame = frame_of(problem, axes);
  const std::vector<Span> spans = spans_of(problem, axes);
  std::vector<Span> spanned(3 - axes.size());
  for (const int axis : frame.axes) spanned.push_back(spans[axis]);
  return {{{spanned[0], spanned[1], spanned[2], frame.grid.boundary},
           view_of(spans, frame.grid.boundary)},
          frame};
}

Layout layout_of(const Window& window) {
  const Grid& grid = window.grid;
  std::vector<Span> spans(7);
  for (int k = 0; k < 4; ++k)
    spans[2 * k] = {grid.sheets.axes[k].extent, grid.sheets.axes[k].stride};
  for (int k = 2, weight_stride = 1; k >= 0; weight_stride *= spans[2 * k-- + 1].taps) {
    const Axis& axis = grid.axes[k];
    spans[2 * k + 1] = {axis.extent, axis.stride, 2 * axis.radius + 1, weight_stride};
  }
  return {{spans[1], spans[3], spans[5], grid.boundary}, view_of(spans, grid.boundary)};
}

Window as_stencil(const kp::Problem& problem) {
  const Correlation correlation = correlation_of(problem);
  const Span& z = correlation.filter.z;
  const Span& y = correlation.filter.y;
  const Span& x = correlation.filter.x;
  Window window = correlation.frame;
  window.grid.axes[0].radius = z.reach();
  window.grid.axes[1].radius = y.reach();
  window.grid.axes[2].radius = x.reach();
  const kp::Tensor weights = problem.input(1);
  kp::visit(weights.dtype, [&]<class Weight>(Weight) {
    for (int i = 0; i < weights.size(); ++i) {
      const int a = i / x.taps / y.taps;
      const int b = i / x.taps % y.taps;
      const int c = i % x.taps;
      add_taps(
          window, {{a - z.reach(), b - y.reach(), c - x.reach()}, 0},
          weights.as<Weight>()[a * z.weight_stride + b * y.weight_stride + c * x.weight_stride]);
    }
  });
  return window;
}

Tiling tiling_for(const View& view, int height, int width, std::size_t number_bytes,
                  std::size_t bytes) {
  constexpr int most_rows = 32;
  constexpr int most_columns = 4096;
  const auto even_share = [](int taps, int most) {
    return static_cast<int>(kp::ceil_div(taps, kp::ceil_div(taps, most)));
  };
  Tiling tiling{view, height, width, even_share(view.y.taps, most_rows),
                even_share(view.x.taps, most_columns)};
  while (tiling.part_x > 1 && shared_bytes(tiling, number_bytes) > bytes) {
    tiling.part_x = even_share(view.x.taps, tiling.part_x * 3 / 4);
  }
  return tiling;
}

}  // namespace stencil::correlate
