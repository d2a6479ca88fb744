// The fast implementations against the reference, on shapes that reach each way of cutting work.
#include "cases.hpp"

namespace kp::test {
namespace {

struct Case {
  std::string op;
  std::string parameters;
  std::vector<TensorType> inputs;
  double tolerance = 0;  ///< plain arithmetic, and sums of integers, are exact
};

const std::string cross =
    "expr: 'shift(a, -1, 0) + 2 * shift(a, 0, 1) - shift(a, 2, -5) * a', boundary: ";

// One of each kernel, with and without pieces and tails.
std::vector<Case> small_cases() {
  return {
      {"map", "expr: a * b + 0.3", {{f32, {1027}}, {f32, {1027}}}},
      {"map", cross + "wrap", {{f32, {9, 132}}}},
      {"reduce", "", {{i32, {5003}}}},
      {"reduce", "axis: 1", {{i32, {3, 40'000}}}},
      {"reduce", "axis: 0, kind: max", {{f32, {700, 36}}}},
      {"reduce", "axis: 0", {{i32, {17'001, 5}}}},  // whole rows, which leave a thread spare
      {"transpose", "", {{f32, {70, 132}}}},
  };
}

std::vector<Case> large_cases() {
  return {
      {"map", "expr: a / b - sqrt(abs(a))", {{f16, {700'001}}, {f32, {700'001}}}},
      {"map", "expr: 'a + shift(a, 3) - shift(a, -1)', boundary: mirror", {{bf16, {70'003}}}},
      {"map", "expr: a * b + c", {{f64, {33, 1, 130}}, {f64, {21, 1}}, {f64, {}}}},
      {"map", "expr: a - b", {{f32, {301, 1001}}, {f32, {1001}}}},
      {"map", "expr: exp(a) * sin(index(0) / 9)", {{f32, {50, 64}}}, 1e-4},
      {"map", cross + "constant, cval: 2", {{f64, {301, 1026}}}},
      {"map", cross + "reflect", {{f32, {203, 517}}}},
      {"map", cross + "nearest", {{i32, {4000, 3}}}},
      {"map", "expr: 'shift(a, 1, 0, 0) - shift(a, 0, -1, 1)'", {{f16, {9, 20, 136}}}},
      {"map", "expr: 'at(a, b, index(0))', boundary: wrap", {{f32, {7, 11}}, {i64, {3000}}}},
      {"reduce", "expr: a * b, kind: mean", {{f32, {1'000'003}}, {f32, {1'000'003}}}, 1e-9},
      {"reduce", "kind: min", {{bf16, {300, 1000}}}},
      {"reduce", "axis: 1", {{i32, {20'001, 3}}}},
      {"reduce", "axis: 1", {{i32, {600'011, 7}}}},  // stacks of tiles
      {"reduce", "axis: 0, kind: max", {{f16, {2, 2'200'001}}}},
      {"reduce", "axis: 1, kind: max", {{f64, {1001, 100}}}},
      {"reduce", "axis: 1", {{f32, {70, 2049}}}, 2e-5},
      {"reduce", "axis: 0", {{i32, {100'001, 3}}}},
      {"reduce", "axis: 0", {{i32, {40'001, 33}}}},
      {"reduce", "axis: 1, kind: min", {{f32, {3, 9001, 100}}}},
      {"reduce", "axis: 0", {{i32, {300, 1001}}}},
      {"reduce", "axis: 0", {{i64, {2, 5001}}}},
      {"reduce", "axis: 0, kind: min", {{f16, {600, 1104}}}},
      {"reduce", "axis: 1, expr: a * b", {{i32, {37, 50, 12}}, {i32, {50, 1}}}},
      {"reduce", "axis: [0, 2]", {{i32, {31, 7, 260}}}},
      {"reduce", "axis: [0, 2], expr: 'shift(a, 1, 0, -1, 1)'", {{i32, {5, 6, 7, 8}}}},
      {"transpose", "", {{f16, {264, 520}}}},
      {"transpose", "", {{f64, {129, 67}}}},
      {"transpose", "axes: [2, 0, 1]", {{f32, {50, 61, 3}}}},
      {"transpose", "axes: [1, 2, 0]", {{f32, {3, 50, 60}}}},
      {"transpose", "axes: [2, 3, 0, 1]", {{i32, {3, 12, 5, 20}}}},
      {"transpose", "", {{i32, {40, 3, 5, 36}}}},
      {"transpose", "axes: [1, 0, 2]", {{f32, {9, 10, 12}}}},
      {"slice", "index: '1:-1, 4:-4'", {{f32, {40, 64}}}},
      {"slice", "index: '::-1, 1::3'", {{bf16, {40, 65}}}},
      {"reshape", "shape: [-1]", {{f16, {33, 35}}}},
  };
}

void check_against_reference(const std::string& impl, const std::vector<Case>& cases,
                             const std::string& config = {}, const std::string& device = {}) {
  for (const auto& [op, parameters, types, tolerance] : cases) {
    CAPTURE(op, parameters, to_string(types[0]), config);
    std::vector<HostTensor> inputs;
    inputs.reserve(types.size());
    for (const TensorType& type : types) inputs.push_back(random_tensor(type, inputs.size()));
    CHECK(largest_difference(run_step({op, impl, parameters, config, device}, inputs),
                             run_step({op, "reference", parameters}, inputs)) <= tolerance);
  }
}

}  // namespace

TEST_CASE("cpu agrees with the reference") {
  check_against_reference("cpu", small_cases());
  check_against_reference("cpu", large_cases());
}

TEST_CASE("each kernel compiles for the oldest GPU and for Hopper") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const int compute_capability = GENERATE(75, 90);
  for (const Case& step : small_cases()) {
    CHECK_NOTHROW(
        compile_step({step.op, "tuned", step.parameters}, step.inputs, compute_capability));
  }
}

TEST_CASE("tuned agrees with the reference on the emulator", "[emulator]") {
  check_against_reference("tuned", small_cases(), "", "emulator");
}

TEST_CASE("tuned agrees with the reference on small shapes", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_against_reference("tuned", small_cases());
}

TEST_CASE("tuned agrees with the reference", "[gpu]") {
  REQUIRE_GPU();
  check_against_reference("tuned", large_cases());
  check_against_reference("tuned", small_cases(), "depth=8");
}

TEST_CASE("tuned reaches past 2^31 elements", "[gpu][huge]") {
  REQUIRE_GPU();
  const Scratch scratch;
  scratch.write("huge.yaml", R"(
params: {m: 2^16 + 8, n: 2^15 + 8}
steps:
  - {op: map, out: a, expr: (3 * index(0) + index(1)) % 251, shape: [$m, $n], dtype: float16}
  - {op: transpose, in: a, out: b}
  - {op: reduce, in: b, out: rows, axis: 1, kind: max, expr: "shift(b, 0, 1) != (index(0) + 3 * ((index(1) + 1) % $m)) % 251", boundary: wrap}
  - {op: reduce, in: a, out: columns, axis: 0, expr: a == (3 * index(0) + index(1)) % 251, dtype: int64}
  - {op: reduce, in: b, out: all, expr: b >= 0, dtype: int64}
expect:
  rows: {value: 0}
  columns: {value: $m}
  all: {value: $m * $n}
)");
  const Finished run = scratch.shell("kernelpipe run huge.yaml --device cuda --impl tuned");
  INFO(run.out << run.err);
  CHECK(run.status == 0);
}

}  // namespace kp::test
