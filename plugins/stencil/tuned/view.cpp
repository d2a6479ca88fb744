#include "tuned/view.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace stencil {
namespace {

using Taps = std::span<const Tap<double>>;

constexpr int unspanned = -1;
constexpr Int64 most_colours = 8;

struct Dimension {
  Axis axis{};
  int slot = unspanned;  ///< in a tap's offsets
};

// Slowest first. Neighbours along which the window reads nothing are merged.
std::vector<Dimension> dimensions_of(const Grid& grid) {
  std::vector<Dimension> dimensions;
  const auto add = [&](Axis axis, int slot) {
    if (axis.radius > 0) {
      dimensions.push_back({axis, slot});
    } else if (axis.extent == 1) {
      return;
    } else if (!dimensions.empty() && dimensions.back().slot == unspanned) {
      dimensions.back().axis = {dimensions.back().axis.extent * axis.extent, axis.stride};
    } else {
      dimensions.push_back({axis});
    }
  };
  for (int k = 0; k < 4; ++k) {
    add(grid.sheets.axes[k], unspanned);
    if (k < 3) add(grid.axes[k], k);
  }
  return dimensions;
}

// Removes the slowest dimension that the window spans, or else the longest.
Dimension take(std::vector<Dimension>& dimensions) {
  if (dimensions.empty()) return {};
  auto found = std::ranges::find_if(dimensions, [](auto& d) { return d.slot != unspanned; });
  if (found == dimensions.end()) {
    found = std::ranges::max_element(dimensions, {}, [](auto& d) { return d.axis.extent; });
  }
  const Dimension taken = *found;
  dimensions.erase(found);
  return taken;
}

// What `pattern` must be multiplied by to give `taps`, to within the rounding of a weight.
std::optional<double> ratio_of(Taps taps, Taps pattern, kp::DType dtype) {
  if (taps.size() != pattern.size()) return std::nullopt;
  const double ratio = taps[0].weight / pattern[0].weight;
  const bool is_exact = !kp::is_float(dtype);
  if (is_exact ? ratio != std::trunc(ratio) : std::abs(ratio) < 0x1p-100) return std::nullopt;
  const double slack = is_exact ? 0 : dtype == kp::DType::float64 ? 0x1p-52 : 0x1p-25;
  const bool matches = std::ranges::equal(taps, pattern, [&](auto& tap, auto& other) {
    return tap.offset[1] == other.offset[1] && tap.offset[2] == other.offset[2] &&
           std::abs(std::fma(ratio, other.weight, -tap.weight)) <= slack * std::abs(tap.weight);
  });
  return matches ? std::optional(ratio) : std::nullopt;
}

// Finds the slices that are multiples of one another, as all are in a separable window.
void share_patterns(View& view, kp::DType dtype) {
  const auto taps_of = [&](const Slice<double>& slice) {
    return Taps(view.taps).subspan(slice.first_tap, slice.end_tap - slice.first_tap);
  };
  std::vector<int> order;
  for (int i = 0; i < std::ssize(view.slices); ++i) {
    if (taps_of(view.slices[i]).size() > 1) order.push_back(i);
  }
  // Floats scale down from the largest, which cannot overflow. Integers scale up from the smallest.
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    const double first = std::abs(taps_of(view.slices[a])[0].weight);
    const double second = std::abs(taps_of(view.slices[b])[0].weight);
    return kp::is_float(dtype) ? first > second : first < second;
  });
  for (auto base = order.begin(); base != order.end(); ++base) {
    Slice<double>& pattern = view.slices[*base];
    if (pattern.pattern >= 0) continue;
    for (const int other : std::span(base + 1, order.end())) {
      Slice<double>& slice = view.slices[other];
      if (slice.pattern >= 0) continue;
      if (const auto ratio = ratio_of(taps_of(slice), taps_of(pattern), dtype)) {
        pattern.pattern = *base;
        slice = {0, 0, *base, *ratio};
      }
    }
  }
}

void slice_taps(const Window& window, const std::array<int, 3>& slots, View& view) {
  for (const Tap<double>& tap : window.taps) {
    const auto offset = [&](int k) { return slots[k] == unspanned ? 0 : tap.offset[slots[k]]; };
    view.taps.push_back({{offset(0), offset(1), offset(2) * view.colours}, tap.weight});
    if (offset(2) != 0) view.corner_reach = std::max(view.corner_reach, std::abs(offset(1)));
  }
  // Near taps go first, so that a sum can start before the far cells have arrived.
  const auto rank = [](const Tap<double>& tap) {
    return std::array{tap.offset[0], std::abs(tap.offset[1]), std::abs(tap.offset[2])};
  };
  std::stable_sort(view.taps.begin(), view.taps.end(),
                   [&](auto& a, auto& b) { return rank(a) < rank(b); });
  for (int dz = -view.z.radius, end = 0; dz <= view.z.radius; ++dz) {
    const int first = end;
    while (end < std::ssize(view.taps) && view.taps[end].offset[0] == dz) ++end;
    view.slices.push_back({first, end, -1, 1});
  }
  share_patterns(view, window.dtype);
  // The first tap's weight scales the others, so it is the largest of its slice.
  if (view.slices[0].pattern < 0) {
    const std::span first(view.taps.data(), view.slices[0].end_tap);
    const auto largest =
        std::ranges::max_element(first, {}, [](auto& tap) { return std::abs(tap.weight); });
    if (!first.empty()) std::rotate(first.begin(), largest, largest + 1);
  }
}

std::optional<View> view_with(const Window& window, bool marching, Dimension x, int colours,
                              std::vector<Dimension> rest) {
  const auto spanned = std::ranges::count_if(rest, [](auto& d) { return d.slot != unspanned; });
  if (marching ? spanned == 0 || spanned > 2 : spanned > 1) return std::nullopt;
  const Dimension z = marching ? take(rest) : Dimension{};
  const Dimension y = take(rest);
  View view{z.axis, y.axis, {x.axis.extent * colours, 1, x.axis.radius * colours}, colours, {},
            {},     {}};
  std::ranges::transform(rest, view.sheets.axes + (4 - rest.size()), &Dimension::axis);
  slice_taps(window, {z.slot, y.slot, x.slot}, view);
  return view;
}

}  // namespace

Int64 View::operations() const {
  Int64 count = 0;
  for (const auto& slice : slices)
    count += slice.end_tap - slice.first_tap + (slice.pattern >= 0 ? 1 : 0);
  return count;
}

bool View::is_even_cross() const {
  const auto is_neighbour = [&](const Tap<double>& tap) {
    return std::abs(tap.offset[0]) + std::abs(tap.offset[2]) == 1 && tap.weight == taps[0].weight;
  };
  return taps.size() == 5 && z.radius == 1 && y.radius == 0 && x.radius == 1 &&
         std::ranges::count_if(taps, is_neighbour) == 4 && taps[1].offset[0] == 0 &&
         taps[1].offset[2] == 0;
}

int View::scaling_period(const Window& window) const {
  const auto is_moderate = [](const Tap<double>& tap) {
    return std::abs(std::log2(std::abs(tap.weight))) < 60;
  };
  // Values that enter between two iterations would have to be scaled too.
  const bool is_fed = window.has_source || window.grid.boundary == Boundary::fixed ||
                      (window.grid.boundary == Boundary::constant && window.cval != 0);
  if (!kp::is_float(window.dtype) || is_fed || taps.size() > most_scaled_taps ||
      slices[0].pattern >= 0 || slices[0].end_tap == 0 || !std::ranges::all_of(taps, is_moderate) ||
      std::abs(taps[0].weight) > 1) {
    return 1;
  }
  int period = longest_scaling_period;
  while (std::pow(std::abs(taps[0].weight), period - 1) < least_scale(window.dtype)) period /= 2;
  return period;
}

bool View::ends_in_a_point() const {
  return std::ranges::none_of(taps, [&](const Tap<double>& tap) {
    return tap.offset[0] == z.radius && (tap.offset[1] != 0 || tap.offset[2] != 0);
  });
}

std::vector<View> views_of(const Window& window, bool marching) {
  std::vector<View> views;
  std::vector<Dimension> rest = dimensions_of(window.grid);
  for (int colours = 1; !rest.empty();) {
    const Dimension x = rest.back();
    rest.pop_back();
    if (auto view = view_with(window, marching, x, colours, rest))
      views.push_back(std::move(*view));
    if (x.slot != unspanned || x.axis.extent > most_colours) break;
    colours = static_cast<int>(x.axis.extent);
  }
  return views;
}

}  // namespace stencil
