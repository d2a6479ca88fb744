#include <cmath>
#include <numeric>

#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

struct Correlated {
  Shape grid;
  Shape weights;
  Shape axes;
  std::string boundary;
};

// Walks back into the axis a bounce at a time; -1 for cval.
Int64 bounced(const std::string& boundary, Int64 i, Int64 n) {
  while (i < 0 || i >= n) {
    if (boundary == "constant") return -1;
    if (boundary == "nearest" || n == 1) return i < 0 ? 0 : n - 1;
    if (boundary == "wrap") i += i < 0 ? n : -n;
    if (boundary == "reflect") i = i < 0 ? -1 - i : 2 * n - 1 - i;
    if (boundary == "mirror") i = i < 0 ? -i : 2 * n - 2 - i;
  }
  return i;
}

// scipy.ndimage.correlate with cval 2, a weight at a time.
std::vector<double> correlated(const Correlated& problem, const std::vector<double>& grid,
                               const std::vector<double>& weights) {
  std::vector<double> sums(grid.size());
  for (Int64 tap = 0; tap < std::ssize(weights); ++tap) {
    if (weights[tap] == 0) continue;
    std::vector<double> moved = grid;
    Int64 rest = tap;
    for (std::size_t k = problem.axes.size(); k-- > 0; rest /= problem.weights[k]) {
      const Int64 offset = rest % problem.weights[k] - problem.weights[k] / 2;
      const Int64 n = problem.grid[problem.axes[k]];
      const Int64 stride =
          element_count(Shape(problem.grid.begin() + problem.axes[k] + 1, problem.grid.end()));
      const std::vector<double> before = moved;
      for (Int64 cell = 0; cell < std::ssize(grid); ++cell) {
        const Int64 own = cell / stride % n;
        const Int64 read = bounced(problem.boundary, own + offset, n);
        moved[cell] = read < 0 ? 2 : before[cell + (read - own) * stride];
      }
    }
    for (std::size_t cell = 0; cell < sums.size(); ++cell) sums[cell] += weights[tap] * moved[cell];
  }
  return sums;
}

// Whole numbers, zeros among them, so that any order of sums is exact. Float grids get a NaN.
void check_correlation(StepCase step, const Correlated& problem, DType dtype = DType::float32,
                       DType weight_dtype = DType::float32) {
  CAPTURE(step.impl, step.config, to_string(dtype), to_string(problem.grid),
          to_string(problem.weights), problem.boundary);
  std::vector<double> grid = values_of(random_tensor({DType::int32, problem.grid}, 1));
  const std::vector<double> weights = values_of(random_tensor({DType::int32, problem.weights}, 2));
  if (is_float(dtype) && grid.size() > 4 * weights.size()) grid[grid.size() / 3] = NAN;
  step.parameters = "cval: 2, boundary: " + problem.boundary + ", axes: " + to_string(problem.axes);
  const HostTensor got = run_step(step, {tensor_of({dtype, problem.grid}, grid),
                                         tensor_of({weight_dtype, problem.weights}, weights)});
  CHECK(largest_difference(
            got, tensor_of({dtype, problem.grid}, correlated(problem, grid, weights))) == 0);
}

const std::vector<Correlated> small_correlations{
    {{71, 69}, {4, 7}, {0, 1}, "reflect"},
    {{9, 11, 3}, {2, 35}, {1, 0}, "mirror"},  // colours; a window in parts, wider than the grid
    {{2101}, {6}, {0}, "wrap"},
    {{2, 5, 6, 9}, {3, 2, 4}, {2, 0, 1}, "constant"},
    {{5, 2, 7}, {3, 3}, {0, 2}, "nearest"},
    {{0, 4}, {3, 3}, {0, 1}, "wrap"}};

void check_every_kind(const StepCase& step) {
  for (const Correlated& problem : small_correlations) check_correlation(step, problem);
  for (const DType dtype : all_dtypes) {
    check_correlation(step, {{7, 5}, {5, 4}, {0, 1}, "constant"}, dtype,
                      is_float(dtype) ? DType::float64 : DType::int32);
  }
  const HostTensor one = tensor_of({DType::int64, {1}}, {1});
  const HostTensor odd = tensor_of({DType::int64, {1}}, {0});
  *odd.as<Int64>() = -(Int64{1} << 60) - 1;
  CHECK(largest_difference(run_step(step, {one, odd}), odd) == 0);
}

}  // namespace

TEST_CASE("correlate on the CPU") {
  const StepCase step{"correlate", GENERATE("reference", "cpu")};
  check_every_kind(step);
  check_correlation(step, {{201, 173}, {2, 3}, {0, 1}, "wrap"});
  // As SciPy: an even window reads one cell more before than after.
  const HostTensor got = run_step(step, {tensor_of({DType::int32, {4}}, {1, 2, 3, 4}),
                                         tensor_of({DType::int32, {2}}, {10, 1})});
  CHECK(values_of(got) == std::vector<double>{1, 12, 23, 34});
}

TEST_CASE("correlate on the emulator") {
  check_every_kind({.op = "correlate", .impl = GENERATE("naive", "shared"), .device = "emulator"});
}

TEST_CASE("correlate's tuned kernel on the emulator") {
  const StepCase step{.op = "correlate", .impl = "tuned", .device = "emulator"};
  for (const int i : {0, 1, 2}) check_correlation(step, small_correlations[i]);
}

TEST_CASE("correlate's tuned kernel compiles for old and new GPUs") {
  if (!built_with_cuda()) SKIP("this build has no CUDA");
  compile_step({"correlate", "tuned"}, {{DType::float16, {500, 500}}, {DType::float32, {3, 3}}},
               GENERATE(75, 90));
}

TEST_CASE("correlate on a GPU", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_every_kind({"correlate", GENERATE("naive", "shared", "tuned")});
}

TEST_CASE("correlate on a GPU, with tiles inside the grid", "[gpu]") {
  REQUIRE_GPU();
  for (const StepCase& step : {StepCase{"correlate", "shared"}, StepCase{"correlate", "tuned"},
                               StepCase{"correlate", "tuned", "", "strip=16"}}) {
    check_correlation(step, {{301, 613}, {5, 4}, {0, 1}, "mirror"});
    check_correlation(step, {{190, 201}, {34, 9}, {0, 1}, "wrap"}, DType::float64);
    check_correlation(step, {{20'011, 2}, {70}, {0}, "nearest"});
  }
}

TEST_CASE("correlate says which input does not fit") {
  const auto error_for = [](const TensorType& grid, const TensorType& weights,
                            const std::string& parameters = "") {
    return error_from([&] {
      run_step({"correlate", "cpu", parameters},
               {random_tensor(grid, 1), random_tensor(weights, 2)});
    });
  };
  const TensorType image{DType::float32, {4, 4, 3}};
  const TensorType square{DType::float32, {3, 3}};
  CHECK_CONTAINS(error_for(image, square), "`axes: [0, 1]`");
  CHECK_CONTAINS(error_for(image, square, "axes: 0"), "`axes` names 1");
  CHECK_CONTAINS(error_for(square, square, "boundary: fixed"), "fixed");
  CHECK_CONTAINS(error_for(square, {DType::float32, {0, 3}}), "1 to 2^24 weights");
  CHECK_CONTAINS(error_for({DType::int32, {3, 3}}, square), "integer weights");
}

}  // namespace kp::test
