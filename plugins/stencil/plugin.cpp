// The stencil operation: its parameters, shapes, cost and sample problems.
#include <kernelpipe/plugin.hpp>

#include "verify.hpp"
#include "window.hpp"

namespace stencil {
namespace {

std::vector<kp::TensorType> infer(const kp::Problem& problem) {
  return {{window_of(problem).dtype, problem.input(0).shape}};
}

// However many iterations there are, the grid need only be read once and written once.
kp::Cost cost(const kp::Problem& problem) {
  const Window window = window_of(problem);
  const double updates =
      static_cast<double>(window.grid.cells) * static_cast<double>(window.iterations);
  return {.bytes = (window.has_source ? 3 : 2) * static_cast<double>(window.grid_bytes()),
          .flops = updates * (2 * static_cast<double>(window.taps.size()))};
}

constexpr const char* every_dtype = "float32, float64, float16, bfloat16, int32, int64";

const kp::Operation operation({
    .name = "stencil",
    .summary = "A weighted sum of each cell's neighbours, repeated any number of times",
    .inputs = {"u", "source"},
    .min_inputs = 1,
    .parameters =
        {
            {.name = "weights",
             .type = kp::Type::array,
             .help = "nested lists with odd extents, rank 1 to 3, as scipy.ndimage.correlate"},
            {.name = "radius",
             .type = kp::Type::integer,
             .help = "instead of weights: the plain sum of the cells this near on every axis"},
            {.name = "axes",
             .type = kp::Type::integers,
             .help = "the grid's axis for each axis of the weights; by default, all in order"},
            {.name = "iterations",
             .type = kp::Type::integer,
             .default_value = "1",
             .help = "how many times to apply the window; 0 copies"},
            {.name = "boundary",
             .type = kp::Type::choice,
             .default_value = "constant",
             .choices = {boundary_names.begin(), boundary_names.end()},
             .help = "as in SciPy; or fixed: cells whose window leaves the grid keep their value"},
            {.name = "cval",
             .type = kp::Type::number,
             .default_value = "0",
             .help = "the value outside the grid, with boundary: constant"},
        },
    .infer = infer,
    .cost = cost,
    .tolerance = tolerance,
    .spot_check = spot_check,
    .samples =
        {
            {"[$n]", "weights: [1, -2, 0, 3, 1], cval: 2, iterations: 2", every_dtype},
            {"[$n]", "radius: 3, boundary: fixed", "int32"},
            {"[$n], [$n]", "weights: [0.2, 0.5, 0.3], boundary: wrap, iterations: 7", "float32"},
            {"[$m, $n]",
             "weights: [[0, 0.1, 0], [0.2, 0.3, 0.15], [0, 0.25, 0]], boundary: nearest, "
             "iterations: 5",
             "float32, float64"},
            {"[$m, $n], [$m, $n]",
             "weights: [[1, 0, -1, 2, 1], [0, 3, 1, 0, -2], [1, 1, 0, 0, 2]], boundary: fixed, "
             "iterations: 3",
             "float32, int64"},
            {"[$m, $n, 3]",
             "weights: [[1, 2, 1], [0, 0, 3], [-1, -2, -1]], axes: [1, 0], boundary: mirror, "
             "iterations: 2",
             "float32"},
            {"[$l, $m, $n]", "radius: 1, boundary: reflect, iterations: 2", "float32, int32"},
            {"[$l, 2, $n]", "weights: [1, 2, 4], axes: 0, boundary: wrap", "float64"},
            {"[$m, $n]", "radius: 1, iterations: 0", "float32"},
        },
});

}  // namespace
}  // namespace stencil

KERNELPIPE_PLUGIN("stencil", "1.0")
