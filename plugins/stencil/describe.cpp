// One iteration of a small stencil as an expression, so that it can be fused with other steps.
#include <kernelpipe/fusion.hpp>

#include "window.hpp"

namespace stencil {
namespace {

// Beyond this, a kernel that keeps the window on chip wins by more than fusion saves.
constexpr std::size_t most_taps = 27;

// The axis of the window's three that lies along the tensor's axes[i].
std::size_t window_axis(const Window& window, std::size_t i) { return 3 - window.axes.size() + i; }

std::string neighbour(const Window& window, const Tap<double>& tap, int rank) {
  std::vector<int> offsets(rank);
  for (std::size_t i = 0; i < window.axes.size(); ++i) {
    offsets[window.axes[i]] = tap.offset[window_axis(window, i)];
  }
  std::string text = "shift(u";
  for (const int offset : offsets) text.append(", ").append(std::to_string(offset));
  return text + ")";
}

std::string weight(const Window& window, double value) {
  return kp::is_float(window.dtype) ? kp::literal(value)
                                    : std::to_string(static_cast<Int64>(value));
}

// True for the cells whose window stays inside the grid.
std::string interior(const Window& window) {
  std::string text = "1";
  for (std::size_t i = 0; i < window.axes.size(); ++i) {
    const Axis& axis = window.grid.axes[window_axis(window, i)];
    const std::string index = " and index(" + std::to_string(window.axes[i]) + ")";
    text.append(index).append(" >= ").append(std::to_string(axis.radius));
    text.append(index).append(" < ").append(std::to_string(axis.extent - axis.radius));
  }
  return text;
}

kp::Description describe(const kp::Problem& problem) {
  const Window window = window_of(problem);
  if (window.iterations != 1) throw kp::Refusal("it iterates");
  if (window.taps.empty() || window.taps.size() > most_taps)
    throw kp::Refusal("its window is large");
  if (!kp::is_float(window.dtype) && std::abs(window.cval) >= 0x1p53) {
    throw kp::Refusal("a description's cval cannot hold this integer");
  }

  kp::Description description{.names = {"u"}, .cval = window.cval};
  std::string& sum = description.expression;
  for (const Tap<double>& tap : window.taps) {
    sum.append(sum.empty() ? "" : " + ").append(weight(window, tap.weight)).append(" * ");
    sum.append(neighbour(window, tap, problem.input(0).rank()));
  }
  if (window.has_source) {
    description.names.emplace_back("source");
    sum += " + source";
  }
  if (window.grid.boundary == Boundary::fixed) {
    sum = "where(" + interior(window) + ", " + sum + ", u)";
    description.boundary = "nearest";
  } else {
    description.boundary = boundary_names[static_cast<std::size_t>(window.grid.boundary)];
  }
  return description;
}

const kp::Fusable fusable("stencil", describe);

}  // namespace
}  // namespace stencil
