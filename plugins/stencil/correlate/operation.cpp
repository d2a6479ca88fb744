// The correlate operation, and its implementations on the host.
#include <algorithm>
#include <cmath>

#include "correlate/correlation.hpp"
#include "verify.hpp"

namespace stencil::correlate {
namespace {

std::vector<kp::TensorType> infer(const kp::Problem& problem) {
  correlation_of(problem);
  return {problem.input(0)};
}

kp::Cost cost(const kp::Problem& problem) {
  const kp::Tensor grid = problem.input(0);
  const kp::Tensor weights = problem.input(1);
  return {.bytes = static_cast<double>(2 * grid.bytes() + weights.bytes()),
          .flops = 2 * static_cast<double>(grid.size()) * static_cast<double>(weights.size())};
}

// Equal terms round the same way, so a sum's error can grow with its length, not just the root.
double rounding_error(const kp::Problem& problem) {
  const Window window = as_stencil(problem);
  if (!kp::is_float(window.dtype)) return 0;
  double gain = 0;
  for (const Tap<double>& tap : window.taps) {
    if (std::isfinite(tap.weight)) gain += std::abs(tap.weight);
  }
  const double cval = std::isfinite(window.cval) ? std::abs(window.cval) : 0;
  const double magnitude = gain * std::max(kp::largest_magnitude(problem.input(0)), cval);
  const double roundoff = std::min(kp::roundoff(window.dtype), kp::roundoff(kp::DType::float32));
  const double underflow = window.dtype == kp::DType::float64 ? 0x1p-1074 : 0x1p-149;
  return (3 + static_cast<double>(window.taps.size()) / 2) * (roundoff * magnitude + underflow);
}

constexpr const char* all_dtypes = "float32, float64, float16, bfloat16, int32, int64";

const kp::Operation operation({
    .name = "correlate",
    .summary = "A weighted sum of each cell's neighbours, with a tensor of weights",
    .inputs = {"u", "weights"},
    .parameters =
        {
            {.name = "axes",
             .type = kp::Type::integers,
             .help = "the grid's axis for each axis of the weights; by default, all in order"},
            {.name = "boundary",
             .type = kp::Type::choice,
             .default_value = "constant",
             .choices = {boundary_names.begin(), boundary_names.end() - 1},
             .help = "as in SciPy"},
            {.name = "cval",
             .type = kp::Type::number,
             .default_value = "0",
             .help = "the value outside the grid, with boundary: constant"},
        },
    .infer = infer,
    .cost = cost,
    .tolerance = rounding_error,
    .spot_check = [](const kp::Problem& problem,
                     kp::Spots& spots) { check_boxes(problem, as_stencil(problem), spots); },
    .samples =
        {
            {"[$m, $n], [3, 4]", "cval: 2", all_dtypes},
            {"[$n], {shape: [6], dtype: float64}", "boundary: reflect", "float32"},
            {"[$m, $n, 3], [2, 5]", "axes: [1, 0], boundary: mirror", "float32"},
            {"[$l, $m, $n], [2, 3, 2]", "boundary: wrap", "int32"},
        },
});

template <class T, class Weight>
void sum_each_cell(const kp::Call& call, const Correlation& correlation) {
  using Sum = std::conditional_t<std::is_same_v<T, double>, long double, kp::Wide<T>>;
  const auto cval = static_cast<Sum>(correlation.frame.cval_as<kp::Wide<T>>());
  const Int64 cells = correlation.frame.grid.cells;
#pragma omp parallel for if (cells > 10'000)
  for (Int64 cell = 0; cell < cells; ++cell) {
    const Sum sum = weighted_sum(correlation.filter, call.in<T>(0), call.in<Weight>(1), cval, cell);
    call.out<T>()[cell] = kp::cast<T>(sum);
  }
}

void launch_reference(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    kp::visit(call.input(1).dtype, [&]<class Weight>(Weight) {
      if constexpr (kp::is_integer<Weight> || !kp::is_integer<T>) {
        sum_each_cell<T, Weight>(call, correlation_of(call));
      }
    });
  });
}

const kp::Implementation reference({
    .operation = "correlate",
    .name = "reference",
    .summary = "cell by cell, in higher precision",
    .flags = kp::repeatable,
    .launch = launch_reference,
});

const kp::Implementation cpu({
    .operation = "correlate",
    .name = "cpu",
    .summary = "as one iteration of the stencil: threaded and vectorised",
    .priority = 10,
    .flags = kp::repeatable | kp::concurrent | kp::unaligned,
    .launch = [](const kp::Call& call) { run_on_cpu(call, as_stencil(call)); },
});

}  // namespace
}  // namespace stencil::correlate
