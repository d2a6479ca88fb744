// argmin, concat, `at` and random numbers, against oracles that share nothing with the plugin.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "cases.hpp"
#include "support/pipelines.hpp"

namespace kp::test {
namespace {

struct Target {
  std::string impl, device;

  HostTensor run(const std::string& op, const std::string& parameters,
                 const std::vector<HostTensor>& inputs) const {
    return run_step({op, impl, parameters, "", device}, inputs);
  }
};

// Few distinct values, so ties abound, and some NaN.
void check_places(const Target& target, DType dtype, const Shape& shape, int axis, bool greatest) {
  std::vector<double> values = values_of(random_input(i32, shape));
  for (std::size_t i = 150; is_float(dtype) && i < values.size(); i += 311) values[i] = NAN;
  const Int64 length = axis < 0 ? std::ssize(values) : shape[axis];
  const Int64 inner = axis < 0 ? 1 : element_count({shape.begin() + axis + 1, shape.end()});
  std::vector<double> wanted(values.size() / length);
  for (Int64 i = 0; i < std::ssize(wanted); ++i) {
    const auto at = [&](Int64 k) { return values[(i / inner * length + k) * inner + i % inner]; };
    Int64 best = 0;
    for (Int64 k = 1; k < length && !std::isnan(at(best)); ++k) {
      if (std::isnan(at(k)) || (greatest ? at(k) > at(best) : at(k) < at(best))) best = k;
    }
    wanted[i] = static_cast<double>(best);
  }
  const std::string parameters = fmt::format("kind: arg{}, {}", greatest ? "max" : "min",
                                             axis < 0 ? "" : fmt::format("axis: {}", axis));
  CAPTURE(target.impl, to_string(shape), parameters);
  const HostTensor got = target.run("reduce", parameters, {tensor_of({dtype, shape}, values)});
  CHECK(got.dtype == i64);
  CHECK(values_of(got) == wanted);
}

void check_concat(const Target& target, const std::vector<TensorType>& types, int axis,
                  DType dtype) {
  std::vector<HostTensor> inputs;
  TensorType type{dtype, types[0].shape};
  type.shape[axis] = 0;
  for (const TensorType& input : types) {
    inputs.push_back(random_tensor(input, inputs.size()));
    type.shape[axis] += input.shape[axis];
  }
  std::vector<double> wanted(type.size());
  Int64 offset = 0;
  for (const HostTensor& input : inputs) {
    const std::vector<double> values = values_of(input);
    for (Int64 i = 0; i < input.size(); ++i) {
      Shape at = unravel(i, input.shape);
      at[axis] += offset;
      wanted[ravel(at, type.shape)] = values[i];
    }
    offset += input.shape[axis];
  }
  CAPTURE(target.impl, to_string(type));
  const HostTensor got = target.run("concat", fmt::format("axis: {}", axis), inputs);
  CHECK(largest_difference(got, tensor_of(type, wanted)) == 0);
}

void check_few(const Target& target) {
  check_places(target, f32, {37, 100}, 1, false);
  check_places(target, f64, {41, 103}, -1, true);
  check_concat(target, {{f16, {3, 2, 4}}, {f32, {3, 0, 4}}, {bf16, {3, 5, 4}}}, 1, f32);
}

void check_many(const Target& target) {
  check_few(target);
  check_places(target, i32, {200'003}, -1, false);
  check_places(target, bf16, {3, 70, 9}, 1, true);
  check_places(target, i64, {40'001, 3}, 0, true);
  check_places(target, f32, {2, 90'000}, 1, false);
  check_concat(target, {{f32, {301, 67}}, {f32, {1, 67}}, {f32, {500, 67}}}, 0, f32);
  check_concat(target, {{i32, {20'001, 1}}, {f16, {20'001, 2}}}, 1, f64);
  check_concat(target, std::vector(20, TensorType{i64, {5, 3}}), 1, i64);
}

// The expression must give a `random` input's numbers, through a view and with a computed seed.
void check_noise(const std::string& device_name, const std::string& kind, const char* dtype) {
  const Ran ran = run_pipeline(fmt::format(R"(
inputs:
  r: {{shape: [9, 1, 37], random: {0}, seed: 12, dtype: {1}}}
  k: {{values: 5, dtype: int32}}
steps:
  - {{op: map, in: k, out: noise, expr: {0}(k + 7), shape: [9, 1, 37], dtype: {1}}}
  - {{op: slice, in: noise, out: got, index: '1::2, ..., ::-1'}}
  - {{op: slice, in: r, out: wanted, index: '1::2, ..., ::-1', impl: reference}}
outputs: {{got: print, wanted: print}})",
                                           kind, dtype),
                               device_name);
  CAPTURE(kind, dtype);
  CHECK(largest_difference(ran.results.at("got"), ran.results.at("wanted")) == 0);
}

}  // namespace

TEST_CASE("argmin, argmax and concat are NumPy's") {
  check_many({GENERATE("reference", "cpu"), "cpu"});
}

TEST_CASE("argmin, argmax and concat are NumPy's on the emulator", "[emulator]") {
  check_few({"tuned", "emulator"});
}

TEST_CASE("argmin, argmax, concat and noise are the same on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_many({"tuned", "cuda"});
  check_noise("cuda", "uniform", "f32");
  check_noise("cuda", "normal", "f64");
}

TEST_CASE("uniform and normal give the numbers of a random input") {
  check_noise("cpu", GENERATE("uniform", "normal"), GENERATE("f32", "f64"));
}

TEST_CASE("a second argument picks the element of the random input") {
  const Target cpu{GENERATE("reference", "cpu"), "cpu"};
  const std::vector all = values_of(cpu.run("map", "expr: normal(3), shape: [9]", {}));
  CHECK(values_of(cpu.run("map", "expr: 'normal(3, 8 - 3 * index(0))', shape: [3]", {})) ==
        std::vector{all[8], all[5], all[2]});
}

TEST_CASE("reduce's shape is that before the reduction") {
  const Target cpu{GENERATE("reference", "cpu"), "cpu"};
  CHECK(values_of(cpu.run("reduce", "expr: index(0) + 1, shape: [100]", {})) ==
        std::vector{5050.0});
  CHECK(values_of(cpu.run("reduce", "expr: a == index(0), shape: [3, 4], axis: 1",
                          {tensor_of({i32, {4}}, {2, 0, 2, 7})})) == std::vector{1.0, 0.0, 2.0});
}

TEST_CASE("mistakes in argmin, concat and seeds are named") {
  const auto refused = [](const char* op, const char* parameters, std::vector<HostTensor> inputs) {
    return error_from([&] { run_step({op, "reference", parameters}, inputs); });
  };
  const HostTensor grid = random_input(f32, {3, 4});
  CHECK_CONTAINS(refused("reduce", "kind: argmin", {random_input(f32, {0})}), "no argmin");
  CHECK_CONTAINS(refused("reduce", "", {}), "needs an input");
  CHECK_CONTAINS(refused("concat", "", {grid, random_input(f32, {3, 5})}), "b [3, 5] does not fit");
  CHECK_CONTAINS(refused("concat", "", {grid, random_input(f32, {4})}), "b [4] does not fit");
  CHECK_CONTAINS(refused("concat", "axis: 2", {grid}), "no axis 2");
  CHECK_CONTAINS(refused("concat", "", {random_input(f32, {})}), "reshape");
  CHECK_CONTAINS(refused("map", "expr: normal(0.5)", {}), "one integer");
  CHECK_CONTAINS(refused("map", "expr: uniform(index(0)), shape: [2]", {}), "one integer");
}

TEST_CASE("`at` along a row is right wherever it meets an edge") {
  using Index = std::function<Int64(Int64 i, Int64 j, Int64 k)>;
  const std::vector<std::pair<std::string, Index>> indices{
      {"index(1) - b", [](Int64, Int64 j, Int64 k) { return j - k; }},
      {"400 - 2 * index(1) + 40 * b", [](Int64, Int64 j, Int64 k) { return 400 - 2 * j + 40 * k; }},
      {"index(1) + 3", [](Int64, Int64 j, Int64) { return j + 3; }},
      {"index(1) // 4 + index(0)", [](Int64 i, Int64 j, Int64) { return j / 4 + i; }},
      {"min(max(-index(1), -300), b - index(1) + 5)",
       [](Int64, Int64 j, Int64 k) { return std::min(std::max<Int64>(-j, -300), k - j + 5); }},
      {"where(index(1) == 9 or index(1) + b >= 500, index(0), index(1) - 100)",
       [](Int64 i, Int64 j, Int64 k) { return j == 9 || j + k >= 500 ? i : j - 100; }},
  };
  const std::string boundary = GENERATE("constant", "nearest", "wrap", "reflect", "mirror");
  const Int64 n = GENERATE(211, 701);
  const auto folded = [&](Int64 j) {
    while (boundary != "constant" && (j < 0 || j >= n)) {
      const Int64 edge = j < 0 ? 0 : n - 1, outward = j < 0 ? -1 : 1;
      j = boundary == "nearest" ? edge
          : boundary == "wrap"  ? j - outward * n
                                : 2 * edge - j + (boundary == "reflect" ? outward : 0);
    }
    return j;
  };
  const HostTensor table = random_input(f32, {n}), moves = random_input(i32, {5, 1});
  const std::vector<double> entries = values_of(table), offsets = values_of(moves);
  for (const auto& [text, index] : indices) {
    std::vector<double> wanted;
    for (Int64 cell = 0; cell < 5 * 701; ++cell) {
      const Int64 j = folded(index(cell / 701, cell % 701, std::lround(offsets[cell / 701])));
      wanted.push_back(j >= 0 && j < n ? entries[j] : 7);
    }
    const std::string parameters =
        fmt::format("expr: 'at(a, {})', shape: [5, 701], cval: 7, boundary: {}", text, boundary);
    CAPTURE(parameters, n);
    CHECK(values_of(run_step({"map", "cpu", parameters}, {table, moves})) == wanted);
  }
}

}  // namespace kp::test
