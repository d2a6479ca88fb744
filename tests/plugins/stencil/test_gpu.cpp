// The GPU's implementations. Each tuned case compiles a kernel, so each covers several features.
#include "problems.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

using enum Weights;

void check_tuned(const std::string& config, const std::vector<StencilProblem>& problems) {
  for (const StencilProblem& problem : problems) StencilTrial(problem).check("tuned", config);
}

TEST_CASE("every kernel runs on a small grid", "[stencil][gpu][sanitize]") {
  REQUIRE_GPU();
  const StencilTrial plate({{DType::float32, {37, 150}}, {0, 1}, {1, 1}, box, "reflect", 5, true});
  for (const char* impl : {"naive", "shared"}) plate.check(impl, "", "cuda");
  for (const char* config : {"kernel=direct", "kernel=resident", "kernel=march", "kernel=strips"})
    plate.check("tuned", config);
  check_tuned("levels=4",
              {{{DType::float64, {90, 1500}}, {0, 1}, {1, 1}, star, "nearest", 19},
               {{DType::float32, {30, 50, 70}}, {0, 1, 2}, {1, 1, 1}, star, "wrap", 7}});
  check_tuned("kernel=march",
              {{{DType::int32, {9, 21, 36}}, {0, 1, 2}, {1, 1, 1}, star, "constant", 4},
               {{DType::float64, {21, 40, 70}}, {0, 1, 2}, {1, 1, 1}, box, "reflect", 3, true}});
  // Tall enough to go round the ring of trays several times.
  check_tuned("depth=8", {{{DType::float32, {16000, 132}}, {0, 1}, {1, 1}, star, "wrap", 8, true},
                          {{DType::float32, {16000, 101}}, {0, 1}, {1, 1}, star, "mirror", 8}});
}

TEST_CASE("naive and shared agree with the oracle on random problems", "[stencil][gpu]") {
  REQUIRE_GPU();
  for (unsigned seed = 0; seed < 60; ++seed) {
    const StencilTrial trial(random_problem(seed, 3000));
    trial.check("naive", "", "cuda");
    trial.check("shared", "", "cuda");
  }
  StencilTrial({{DType::int32, {9, 7, 20}}, {0, 1, 2}, {9, 9, 9}, star, "wrap", 2})
      .check("shared", "", "cuda");
}

TEST_CASE("tuned agrees with the oracle on random problems", "[stencil][gpu]") {
  REQUIRE_GPU();
  for (unsigned seed = 0; seed < 18; ++seed)
    StencilTrial(random_problem(seed, 5000)).check("tuned");
}

TEST_CASE("the marching kernel applies each boundary at every level, in two dimensions",
          "[stencil][gpu]") {
  REQUIRE_GPU();
  check_tuned("kernel=march",
              {{{DType::int32, {70, 1100}}, {0, 1}, {1, 1}, star, "constant", 29},
               {{DType::float64, {51, 333}}, {0, 1}, {2, 2}, separable, "nearest", 7, true},
               {{DType::int32, {3, 45, 530}}, {2, 1}, {1, 2}, box, "wrap", 11, true},
               {{DType::int32, {40, 301, 3}}, {0, 1}, {1, 1}, box, "reflect", 9},
               {{DType::int64, {33, 270}}, {0, 1}, {4, 4}, star, "mirror", 5},
               {{DType::float16, {61, 604}}, {0, 1}, {2, 1}, box, "fixed", 6, true}});
}

TEST_CASE("the marching kernel applies each boundary at every level, in three dimensions",
          "[stencil][gpu]") {
  REQUIRE_GPU();
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    const bool is_odd = i % 2 == 1;
    check_tuned("depth=2", {{{DType::int32, {13, 41, is_odd ? 71 : 72}},
                             {0, 1, 2},
                             {1, is_odd ? 1 : 2, 1},
                             is_odd ? box : star,
                             boundaries[i],
                             5,
                             i % 3 == 2}});
  }
}

TEST_CASE("a three-dimensional star is right in deep passes, at each boundary", "[stencil][gpu]") {
  REQUIRE_GPU();
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    const bool is_odd = i % 2 == 1;
    check_tuned(is_odd ? "depth=4" : "depth=2", {{{DType::int32, {70, 90, 75}},
                                                  {0, 1, 2},
                                                  {is_odd ? 1 : 2, 1, 1},
                                                  star,
                                                  boundaries[i],
                                                  7,
                                                  i % 3 == 0}});
  }
}

// Aligned rows, which TMA moves, and then rows that it cannot.
TEST_CASE("long segments are right at each boundary, however their planes move", "[stencil][gpu]") {
  REQUIRE_GPU();
  for (int i = 0; i < std::ssize(boundaries); ++i) {
    for (const Int64 odd : {0, 1}) {
      const bool has_source = (i + odd) % 2 == 0;
      check_tuned("kernel=march", {{{DType::int32, {10001, 148 + odd}},
                                    {0, 1},
                                    {1 + i % 3, 1},
                                    star,
                                    boundaries[i],
                                    11,
                                    has_source},
                                   {{DType::int32, {151, 53, 72 + odd}},
                                    {0, 1, 2},
                                    {1, 1 + i % 2, 1},
                                    star,
                                    boundaries[i],
                                    5,
                                    !has_source}});
    }
  }
}

TEST_CASE("the five-point window with equal neighbours is right at each boundary",
          "[stencil][gpu]") {
  REQUIRE_GPU();
  for (const std::string& boundary : boundaries) {
    check_tuned("kernel=march",
                {{{DType::int32, {90, 601}}, {0, 1}, {1, 1}, even_star, boundary, 11}});
  }
}

// Each number of iterations leaves another part of a period over.
TEST_CASE("levels that scale their weights are right at each boundary", "[stencil][gpu]") {
  REQUIRE_GPU();
  for (int i = 0; i < 5; ++i) {
    const DType dtype = i % 2 == 0 ? DType::float64 : DType::float32;
    check_tuned(
        "levels=4",
        {{{dtype, {100, 1700 + i}},
          {0, 1},
          {1, 1},
          std::array{star, box, even_star}[i % 3],
          boundaries[i],
          16 + i,
          false,
          0},
         {{dtype, {25, 60, 70}}, {0, 1, 2}, {1, 1, 1}, star, boundaries[i], 9 - i, false, 0}});
    check_tuned("levels=2",
                {{{dtype, {60, 900}}, {0, 1}, {2, 3}, star, boundaries[i], 4 + i, false, 0}});
  }
}

TEST_CASE("scaled weights overflow nothing", "[stencil][gpu]") {
  REQUIRE_GPU();
  const HostTensor grid = tensor_of({DType::float32, {64, 300}}, std::vector(64 * 300, 0x1p127));
  const StepCase step{"stencil", "tuned",
                      "weights: [[0, 0.0625, 0], [0.25, 0.5, 0.125], [0, 0.0625, 0]], boundary: "
                      "nearest, iterations: 11",
                      "levels=4"};
  CHECK(largest_difference(run_step(step, {grid}), grid) == 0);
}

TEST_CASE("the resident kernel applies each boundary at every iteration", "[stencil][gpu]") {
  REQUIRE_GPU();
  check_tuned("kernel=resident",
              {{{DType::int32, {150, 131}}, {0, 1}, {1, 1}, box, "constant", 23, true},
               {{DType::int32, {5001}}, {0}, {9}, box, "nearest", 12},
               {{DType::float32, {7, 5}}, {0, 1}, {1, 2}, star, "wrap", 10},
               {{DType::bfloat16, {20, 700}}, {1}, {2}, box, "reflect", 3},
               {{DType::int64, {2, 64, 64}}, {1, 2}, {2, 3}, star, "mirror", 8},
               {{DType::float64, {90, 75, 2}}, {0, 1}, {1, 1}, star, "fixed", 14, true}});
}

TEST_CASE("wide windows work, and a NaN under a zero weight does no harm", "[stencil][gpu]") {
  REQUIRE_GPU();
  check_tuned("", {{{DType::int32, {50, 120}}, {0, 1}, {16, 17}, box, "reflect", 2},
                   {{DType::int32, {900}}, {0}, {300}, box, "constant", 2, true}});
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    check_tuned("kernel=strips", {{{i % 2 == 0 ? DType::int32 : DType::float32, {45, 70, 2}},
                                   {1, 0},
                                   {9, 5},
                                   box,
                                   boundaries[i],
                                   2,
                                   i % 3 == 2}});
    check_tuned(
        "kernel=march",
        {{{DType::float32, {45, 333}}, {0, 1}, {9, 12}, separable, boundaries[i], 2, i % 3 == 1}});
  }
  check_zero_weights_read_nothing("tuned", "kernel=strips");
  check_zero_weights_read_nothing("naive");
  check_zero_weights_read_nothing("shared");
  check_zero_weights_read_nothing("tuned", "kernel=direct");
  check_zero_weights_read_nothing("tuned", "kernel=resident");
}

TEST_CASE("a stencil of several passes replays in a loop that the device ends", "[stencil][gpu]") {
  REQUIRE_GPU();
  const Scratch scratch;
  scratch.write("loop.yaml", R"(
inputs: {u: {shape: [100, 90], random: uniform, dtype: int32, high: 9}}
x-blur: &blur {op: stencil, radius: 1, boundary: mirror}
steps:
  - {<<: *blur, in: u, out: want, impl: naive, iterations: 18}
  - repeat: 9
    count: passes
    while: passes < 3
    steps: [{<<: *blur, in: u, out: u, impl: tuned, config: depth=2, iterations: 6}]
expect: {u: {equals: want}}
)");
  const Finished run = scratch.shell("kernelpipe run loop.yaml --device cuda");
  INFO(run.out << run.err);
  CHECK(run.status == 0);
}

// naive moves a random grid two cells along every axis, and each other kernel moves it back.
TEST_CASE("grids of more than 2^31 cells are right", "[stencil][gpu][huge]") {
  REQUIRE_GPU();
  const auto check = [](const std::string& params) {
    const Scratch scratch;
    scratch.write("huge.yaml", params + R"(
inputs: {u: {shape: $shape, random: uniform, dtype: int32, high: 1000}}
x-move: &move {op: stencil, boundary: wrap, iterations: 2, in: moved, out: back, weights: $back}
x-subtract: &subtract {op: stencil, in: [back, u], out: back, weights: [-1], axes: -1, impl: tuned}
steps:
  - {<<: *move, in: u, out: moved, weights: $forth, impl: naive}
  - {<<: *move, impl: shared}
  - *subtract
  - {op: dot, in: [back, back], out: shared_error}
  - {<<: *move, impl: tuned, config: kernel=direct}
  - *subtract
  - {op: dot, in: [back, back], out: direct_error}
  - {<<: *move, impl: tuned, config: depth=2}
  - *subtract
  - {op: dot, in: [back, back], out: tiled_error}
  - {op: stencil, in: [moved, u], out: back, weights: [-1], axes: -1, impl: tuned}
  - {op: dot, in: [back, back], out: change}
expect:
  shared_error: {value: 0}
  direct_error: {value: 0}
  tiled_error: {value: 0}
  change: {min: 3.5e14, max: 3.7e14}  # twice the variance, times the cells
)");
    const Finished run = scratch.shell("kernelpipe run huge.yaml --device cuda");
    INFO(params << "\n" << run.out << run.err);
    CHECK(run.status == 0);
  };
  check("params: {shape: [2^31 + 2^22 + 1], forth: [0, 0, 1], back: [1, 0, 0]}");
  check(R"(params:
  shape: [46400, 46404]
  forth: [[0, 0, 0], [0, 0, 0], [0, 0, 1]]
  back: [[1, 0, 0], [0, 0, 0], [0, 0, 0]])");
}

}  // namespace
}  // namespace kp::test
