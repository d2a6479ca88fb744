// Seeded stencil problems, and an oracle that shares no code with the plugin.
#pragma once

#include <cmath>
#include <random>
#include <sstream>

#include "support/steps.hpp"

namespace kp::test {

inline const std::vector<std::string> boundaries{"constant", "nearest", "wrap",
                                                 "reflect",  "mirror",  "fixed"};

enum class Weights { box, star, even_star, separable };

struct StencilProblem {
  TensorType type{};
  std::vector<int> axes{};
  std::vector<int> radii{};
  Weights kind = Weights::box;
  std::string boundary = "constant";
  int iterations = 1;
  bool has_source = false;
  int cval = 2;
};

class StencilTrial {
public:
  explicit StencilTrial(StencilProblem problem) : problem_(std::move(problem)) {
    draw_weights();
    inputs_.push_back(random_tensor(problem_.type, 1));
    if (problem_.has_source) inputs_.push_back(random_tensor(problem_.type, 2));
    if (is_float(problem_.type.dtype)) {
      want_ = iterate<double>();
    } else {
      want_whole_ = iterate<std::uint64_t>();
    }
  }

  std::string parameters() const {
    std::ostringstream text;
    text.precision(17);
    text << "axes: " << to_string(Shape(problem_.axes.begin(), problem_.axes.end()))
         << ", boundary: " << problem_.boundary << ", iterations: " << problem_.iterations;
    if (problem_.boundary == "constant") text << ", cval: " << problem_.cval;
    text << ", weights: ";
    for (const auto& [offsets, weight] : taps_) {
      const auto brackets = [&, &offsets = offsets](int end, char bracket) {
        for (auto k = std::ssize(offsets) - 1; k >= 0 && offsets[k] == end * problem_.radii[k]; --k)
          text << bracket;
      };
      brackets(-1, '[');
      text << weight;
      brackets(1, ']');
      if (offsets != problem_.radii) text << ", ";
    }
    return text.str();
  }

  void check(const std::string& impl, const std::string& config = "",
             const std::string& device = "") const {
    const StepCase step{"stencil", impl, parameters(), config, device};
    INFO(impl << " " << config << " on " << to_string(problem_.type)
              << (problem_.has_source ? " with a source: " : ": ")
              << step.parameters.substr(0, 300));
    const HostTensor got = run_step(step, inputs_);
    REQUIRE(static_cast<const TensorType&>(got) == problem_.type);
    CHECK(first_wrong_cell(got) == -1);
  }

private:
  struct Tap {
    std::vector<int> offsets;
    double weight;
  };

  // Asymmetric and of both signs. Float weights are scaled so that nothing grows.
  void draw_weights() {
    std::mt19937 random(problem_.type.size());
    taps_ = {{{}, 1}};
    for (const int radius : problem_.radii) {
      std::vector<Tap> longer;
      for (const Tap& tap : taps_) {
        for (int offset = -radius; offset <= radius; ++offset) {
          longer.push_back({tap.offsets, tap.weight * (1 + (offset + radius) % 3)});
          longer.back().offsets.push_back(offset);
        }
      }
      taps_ = longer;
    }
    double total = 0;
    for (auto& [offsets, weight] : taps_) {
      const auto off_centre = std::ssize(offsets) - std::count(offsets.begin(), offsets.end(), 0);
      if (problem_.kind != Weights::separable) weight = random() % 8 == 0 ? -1 : 1.0 + random() % 9;
      if (problem_.kind == Weights::even_star)
        weight = off_centre == 0 ? 3 : off_centre == 1 ? 2 : 0;
      if (problem_.kind == Weights::star && off_centre > 1) weight = 0;
      total += std::abs(weight);
    }
    if (!is_float(problem_.type.dtype)) return;
    for (Tap& tap : taps_) tap.weight /= total;
  }

  // Walks back into the grid one bounce at a time; -1 is outside.
  Int64 fold(Int64 i, Int64 n) const {
    const std::string& boundary = problem_.boundary;
    while (i < 0 || i >= n) {
      if (boundary == "constant" || boundary == "fixed") return -1;
      if (boundary == "nearest" || n == 1) return i < 0 ? 0 : n - 1;
      if (boundary == "wrap") i += i < 0 ? n : -n;
      if (boundary == "reflect") i = i < 0 ? -1 - i : 2 * n - 1 - i;
      if (boundary == "mirror") i = i < 0 ? -i : 2 * n - 2 - i;
    }
    return i;
  }

  // For each cell, the cell that a tap reads, or -1.
  std::vector<Int64> cells_read_by(const Tap& tap) const {
    std::vector<Int64> reads{0};
    for (int axis = 0; axis < problem_.type.rank(); ++axis) {
      const auto named = std::find(problem_.axes.begin(), problem_.axes.end(), axis);
      const int offset =
          named == problem_.axes.end() ? 0 : tap.offsets[named - problem_.axes.begin()];
      const Int64 n = problem_.type.shape[axis];
      std::vector<Int64> longer(reads.size() * n);
      Int64* to = longer.data();
      for (const Int64 outer : reads) {
        for (Int64 i = 0; i < n; ++i) {
          const Int64 j = i + offset >= 0 && i + offset < n ? i + offset : fold(i + offset, n);
          *to++ = outer < 0 || j < 0 ? -1 : outer * n + j;
        }
      }
      reads = std::move(longer);
    }
    return reads;
  }

  template <class Value>
  std::vector<Value> iterate() const {
    const auto convert = [](double x) {
      return std::is_integral_v<Value> ? static_cast<Value>(static_cast<Int64>(x))
                                       : static_cast<Value>(x);
    };
    const Int64 size = problem_.type.size();
    const auto values = [&](const HostTensor& tensor) {
      std::vector<Value> converted;
      for (const double x : values_of(tensor)) converted.push_back(convert(x));
      return converted;
    };
    std::vector<std::pair<Value, std::vector<Int64>>> reads;
    std::vector<Int64> kept;
    for (const Tap& tap : taps_) {
      const bool is_corner = &tap == &taps_.front() || &tap == &taps_.back();
      if (tap.weight == 0 && !is_corner) continue;
      reads.emplace_back(convert(tap.weight), cells_read_by(tap));
      for (Int64 i = 0; is_corner && problem_.boundary == "fixed" && i < size; ++i) {
        if (reads.back().second[i] < 0) kept.push_back(i);
      }
    }
    std::vector<Value> grid = values(inputs_[0]);
    const std::vector<Value> source =
        problem_.has_source ? values(inputs_[1]) : std::vector<Value>(size);
    for (int iteration = 0; iteration < problem_.iterations; ++iteration) {
      std::vector<Value> next = source;
      for (const auto& [weight, cells] : reads) {
        const Int64* cell = cells.data();
        const Value* from = grid.data();
        Value* to = next.data();
        for (Int64 i = 0; i < size; ++i)
          to[i] += weight * (cell[i] < 0 ? problem_.cval : from[cell[i]]);
      }
      for (const Int64 i : kept) next[i] = grid[i];
      grid = std::move(next);
    }
    return grid;
  }

  Int64 first_wrong_cell(const HostTensor& got) const {
    // The inputs are normal, so no value exceeds about 5, and as much again for each source added.
    const double magnitude = 5.0 * (1 + (problem_.has_source ? problem_.iterations : 0));
    const double limit = magnitude * roundoff(got.dtype) * (problem_.iterations + 4);
    for (Int64 i = 0, size = got.size(); i < size; ++i) {
      const bool agrees =
          got.dtype == DType::int32   ? got.as<Int32>()[i] == static_cast<Int32>(want_whole_[i])
          : got.dtype == DType::int64 ? got.as<Int64>()[i] == static_cast<Int64>(want_whole_[i])
                                      : std::abs(host::value_at(got, i) - want_[i]) <= limit;
      if (!agrees) return i;
    }
    return -1;
  }

  StencilProblem problem_;
  std::vector<Tap> taps_;  ///< row-major, zeros included
  std::vector<HostTensor> inputs_;
  std::vector<double> want_;
  std::vector<std::uint64_t> want_whole_;
};

/// Any dtype and boundary, one to three axes in any order among others, extents from 1 up.
inline StencilProblem random_problem(unsigned seed, Int64 about_cells) {
  std::mt19937 random(seed);
  const auto below = [&](Int64 end) { return static_cast<int>(random() % end); };
  const int spanned = 1 + below(3);
  StencilProblem problem{.type = {all_dtypes[below(6)]},
                         .kind = static_cast<Weights>(below(4)),
                         .boundary = boundaries[seed % boundaries.size()],
                         .iterations = below(7),
                         .has_source = below(3) == 0};
  const auto longest = static_cast<Int64>(2 * std::pow(about_cells, 1.0 / spanned));
  Shape& shape = problem.type.shape;
  for (int k = 0; k <= spanned; ++k) {
    if (below(5) == 0) shape.push_back(1 + below(3));
    if (k == spanned) break;
    problem.axes.insert(problem.axes.begin() + below(k + 1), static_cast<int>(shape.size()));
    problem.radii.push_back(below(spanned == 3 ? 3 : 5));
    shape.push_back(1 + below(below(4) == 0 ? 3 : longest));
  }
  return problem;
}

/// Checks what a step makes of a few cells, to the bit.
inline void check_cells(const StepCase& step, DType dtype, const std::vector<double>& grid,
                        const std::vector<double>& want) {
  INFO(step.impl << " " << step.config << ": " << step.parameters);
  const TensorType type{dtype, {std::ssize(grid)}};
  CHECK(largest_difference(run_step(step, {tensor_of(type, grid)}), tensor_of(type, want)) == 0);
}

/// A NaN spreads only through weights that are not zero.
inline void check_zero_weights_read_nothing(const std::string& impl,
                                            const std::string& config = "") {
  std::vector<double> grid(40, 1);
  std::vector<double> want(40, 4);
  grid[20] = want[18] = want[20] = want[22] = NAN;
  check_cells({"stencil", impl, "weights: [1, 0, 1], boundary: wrap, iterations: 2", config},
              DType::float32, grid, want);
}

}  // namespace kp::test
