// Each iteration adds a rounding error in proportion to its operands, and later iterations amplify
// that error just as they amplify the grid.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "verify.hpp"
#include "window.hpp"

namespace stencil {
namespace {

// The most by which one iteration can multiply the largest magnitude.
double worst_gain(const Window& window) {
  double gain = 0;
  for (const Tap<double>& tap : window.taps) gain += std::abs(tap.weight);
  return gain;
}

// The most by which one iteration multiplies a plane wave. With weights of both signs this is below
// worst_gain, and it is what governs a long run.
double wave_gain(const Window& window) {
  std::array<Int64, 3> waves{};
  auto terms = static_cast<double>(window.taps.size());
  for (int k = 0; k < 3; ++k) {
    waves[k] = std::max(1, 16 * window.grid.axes[k].radius);
    terms *= static_cast<double>(waves[k]);
  }
  if (terms > 1e7) return worst_gain(window);
  double gain = 0;
  for (Int64 wave = 0; wave < waves[0] * waves[1] * waves[2]; ++wave) {
    const std::array index{wave / waves[2] / waves[1], wave / waves[2] % waves[1], wave % waves[2]};
    std::complex<double> response;
    for (const Tap<double>& tap : window.taps) {
      double turns = 0;
      for (int k = 0; k < 3; ++k) {
        turns += static_cast<double>(index[k] * tap.offset[k]) / static_cast<double>(waves[k]);
      }
      response += tap.weight * std::polar(1.0, 2 * std::numbers::pi * turns);
    }
    gain = std::max(gain, std::abs(response));
  }
  return gain;
}

// By how much all the iterations together can multiply the largest magnitude.
double total_gain(const Window& window) {
  constexpr double waves_in_phase = 16;  // room for many waves to peak at one cell
  const auto iterations = static_cast<double>(window.iterations);
  const double worst = std::pow(worst_gain(window), iterations);
  if (worst <= waves_in_phase) return worst;
  return std::min(worst, waves_in_phase * std::pow(std::max(wave_gain(window), 1.0), iterations));
}

double smallest_step(kp::DType dtype) {
  if (dtype == kp::DType::float64) return 0x1p-1074;
  return dtype == kp::DType::float16 ? 0x1p-24 : dtype == kp::DType::bfloat16 ? 0x1p-133 : 0x1p-149;
}

}  // namespace

double tolerance(const kp::Problem& problem) {
  const Window window = window_of(problem);
  if (!kp::is_float(window.dtype) || window.iterations == 0) return 0;
  const auto iterations = static_cast<double>(window.iterations);
  const auto taps = static_cast<double>(window.taps.size());

  // Values that enter afresh in each iteration do not die away with the grid.
  const double gain = total_gain(window);
  const bool is_fed = window.cval != 0 || window.grid.boundary == Boundary::fixed;
  const double cval = std::isfinite(window.cval) ? std::abs(window.cval) : 0;
  double magnitude = std::max(kp::largest_magnitude(problem.input(0)), cval) *
                     (is_fed ? std::max(gain, worst_gain(window)) : gain);
  if (window.has_source) {
    magnitude += kp::largest_magnitude(problem.input(1)) * iterations * std::max(gain, 1.0);
  }

  // Equal terms round the same way, so a sum's error can grow with its length, not just the root.
  const kp::DType arithmetic =
      window.dtype == kp::DType::float64 ? window.dtype : kp::DType::float32;
  const double in_sums = iterations * (3 + taps / 2) * kp::roundoff(arithmetic);
  const double in_stores = (iterations - 1) * kp::roundoff(window.dtype);
  const double in_underflow =
      iterations * (taps + 1) *
      std::max(smallest_step(window.dtype), smallest_step(arithmetic) / least_scale(arithmetic));
  const double bound = (in_sums + in_stores) * magnitude + in_underflow * std::max(gain, 1.0);
  return std::isnan(bound) ? 0 : bound;  // an endless gain on a grid of zeros
}

}  // namespace stencil
