// Rows and views as one kernel, against their steps one by one.
#include <fmt/format.h>

#include "execute/prepared_step.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

struct Fused {
  std::string inputs;
  std::string steps;
  std::size_t kernels = 1;
  double tolerance = 0;  ///< relative to the largest result
  std::string outputs = "y: print";

  std::string yaml() const {
    return fmt::format("inputs: {{{}}}\nsteps: [{}]\noutputs: {{{}}}", inputs, steps, outputs);
  }
};

std::string tensor(const char* name, const std::string& shape, const std::string& dtype = "f32") {
  const char* kind = dtype[0] == 'i' ? "uniform, low: -9, high: 10" : "normal";
  return fmt::format("{}: {{shape: [{}], dtype: {}, random: {}}}, ", name, shape, dtype, kind);
}

Fused softmax(const std::string& shape, const std::string& axis, const std::string& dtype = "f32") {
  return {tensor("x", shape, dtype),
          fmt::format("{{op: reduce, in: x, out: top, kind: max, {0}}},"
                      "{{op: reduce, in: [x, top], out: total, expr: exp(x - top), {0}}},"
                      "{{op: map, in: [x, top, total], out: y, expr: exp(x - top) / total}}",
                      "keepdims: true, axis: " + axis),
          1, dtype == "bf16" ? 1e-2 : 1e-6};
}

Fused layer_norm(const std::string& rows, const std::string& length) {
  const std::string shape = rows + ", " + length;
  return {tensor("x", shape) + tensor("h", shape) + tensor("gain", length),
          "{op: map, in: [x, h], out: s, expr: x + h},"
          "{op: reduce, in: s, out: mu, kind: mean, axis: -1, keepdims: true},"
          "{op: reduce, in: [s, mu], out: v, kind: mean, expr: (s - mu)^2, axis: -1, keepdims: 1},"
          "{op: map, in: v, out: deviation, expr: sqrt(v + 1e-12)},"
          "{op: map, in: [s, mu, deviation, gain], out: y, expr: (s - mu) / deviation * gain}",
          1, 1e-6, "y: print, s: print, deviation: print"};
}

// Exact, with three phases of totals, one of them a place.
Fused ranks(const std::string& shape, const std::string& axis) {
  return {
      tensor("x", shape, "i32"),
      fmt::format("{{op: reduce, in: x, out: low, kind: min, {0}}},"
                  "{{op: reduce, in: [x, low], out: i, kind: argmax, expr: (x - low) % 7, {0}}},"
                  "{{op: reduce, in: [x, i], out: n, expr: x * i // 3, {0}}},"
                  "{{op: map, in: [x, i, n], out: y, expr: x * i // 3 + n}}",
                  "keepdims: true, axis: " + axis),
      1, 0, "y: print, i: print"};
}

// Collision over a short first axis, and streaming by offsets that a tensor holds.
Fused lattice(const std::string& n) {
  return {tensor("f", fmt::format("5, 7, {}", n)) +
              "c: {values: [[[0]], [[1]], [[-1]], [[3]], [[-70]]], dtype: int32}",
          "{op: reduce, in: f, out: rho, axis: 0},"
          "{op: reduce, in: [f, c], out: j, expr: f * c, axis: 0},"
          "{op: map, in: [f, c, rho, j], out: g, expr: f + c * j - rho},"
          "{op: map, in: [g, c], out: y, shape: [5, 7, " +
              n +
              "], expr: 'where(index(2) - c < 0 or index(2) - c >= size(2),"
              " 2 * at(g, 4 - index(0), index(1), index(2)), at(g, index(0), index(1) + c, "
              "index(2) - c))'}",
          2, 1e-6, "y: print, rho: print"};
}

Fused plus_transposed(const std::string& m, const std::string& n, const std::string& dtype) {
  return {tensor("a", m + ", " + n, dtype) + tensor("b", n + ", " + m, dtype),
          "{op: map, in: b, out: c, expr: 2 * b + index(0)}, {op: transpose, in: c, out: t},"
          "{op: map, in: [a, t], out: y, expr: a - t}"};
}

Fused restriction(const std::string& shape, const std::string& boundary) {
  return {tensor("x", shape, "f64"),
          "{op: map, in: x, out: r, expr: 'x + shift(x, 1, 0) - 2 * shift(x, -1, 1)', cval: 3,"
          " boundary: " +
              boundary + "}, {op: slice, in: r, out: y, index: '::2, ::-2'}"};
}

std::vector<Fused> small_groups() {
  return {softmax("37, 200", "1"),
          ranks("3, 50, 6", "1"),
          layer_norm("5", "1100"),
          lattice("66"),
          plus_transposed("36", "40", "f32"),
          restriction("15, 131", "constant")};
}

std::vector<Fused> other_groups() {
  return {
      softmax("700, 3", "1"),
      softmax("301, 33", "-1", "f64"),
      softmax("3, 70, 256", "2", "bf16"),
      softmax("150, 4099", "1"),
      softmax("140, 16384", "1"),
      softmax("40, 50257", "1"),
      softmax("3, 20001", "1"),
      softmax("10, 3001", "0"),
      softmax("4, 300, 1028", "1", "bf16"),
      softmax("200, 5, 9", "[1, 2]"),
      softmax("500", "0"),
      layer_norm("3, 67", "384"),
      ranks("1000, 17", "1"),
      ranks("70, 131072", "1"),
      ranks("3, 600, 700", "1"),
      lattice("1000"),
      plus_transposed("131", "67", "f64"),
      plus_transposed("264", "520", "f16"),
      plus_transposed("3", "500", "i32"),
      restriction("127, 255", "mirror"),
      restriction("9, 600", "wrap"),
      {tensor("x", "50, 3, 70"),
       "{op: slice, in: x, out: a, index: '1:, 1, None, :64'}, {op: transpose, in: a, out: y}"},
      {tensor("x", "40, 3, 71"),
       "{op: slice, in: x, out: a, index: ':, 0, :68'}, {op: transpose, in: a, out: y}"},
      {tensor("x", "40, 130"),
       "{op: slice, in: x, out: a, index: '1:, 2:'},"
       "{op: map, in: a, out: y, expr: 'shift(a, -1, 2) + a', boundary: reflect}"},
      {tensor("x", "40, 130", "i64"),
       "{op: slice, in: x, out: a, index: '::-3, 1:'}, {op: reduce, in: a, out: y, axis: 1}"},
      // The sums run down the rows but broadcast along them, so they cannot be spread.
      {tensor("x", "30, 30", "i32"),
       "{op: reduce, in: x, out: s, axis: 1}, {op: map, in: [x, s], out: y, expr: x - s}", 2},
      {tensor("x", "30, 30", "i32") + tensor("v", "30", "i32"),
       "{op: reduce, in: x, out: s, axis: 1}, {op: map, in: [s, v], out: t, expr: s + v},"
       "{op: map, in: [x, t], out: y, expr: x - t}",
       2},
      {tensor("x", "6, 5, 7", "i32"),
       "{op: reduce, in: x, out: s, axis: [0, 2], keepdims: true},"
       "{op: map, in: [x, s], out: y, expr: x - s}",
       2},
      {tensor("x", "20, 9", "i32"),
       "{op: reduce, in: x, out: s, axis: 1, keepdims: true},"
       "{op: map, in: [x, s], out: y, expr: 'x - shift(s, 1, 0)'}",
       2},
  };
}

void check_groups(const std::vector<Fused>& groups, const std::string& device_name) {
  for (const Fused& group : groups) {
    INFO(group.yaml());
    const Ran fused = run_pipeline(group.yaml(), device_name);
    for (const auto& [name, wanted] : run_pipeline(group.yaml(), "cpu", {.fuse = false}).results) {
      CAPTURE(name);
      CHECK(largest_difference(fused.results.at(name), wanted) <=
            group.tolerance * largest_magnitude(wanted));
    }
  }
}

}  // namespace

TEST_CASE("rows and views are one kernel") {
  std::vector<host::DeviceInfo> devices{host::describe_cpu()};
  if (built_with_cuda()) devices.push_back(host::describe_nominal_gpu());
  for (const host::DeviceInfo& info : devices) {
    for (const auto& groups : {small_groups(), other_groups()}) {
      for (const Fused& group : groups) {
        INFO(info.name << "\n" << group.yaml());
        const host::Plan plan = plan_from(group.yaml(), {.device = info, .use_tuning = false});
        CHECK(computes_in(plan.actions).size() == group.kernels);
      }
    }
  }
}

TEST_CASE("rows and views agree with their steps on the CPU") {
  check_groups(small_groups(), "cpu");
  check_groups(other_groups(), "cpu");
}

TEST_CASE("rows and views agree with their steps on the emulator", "[emulator]") {
  check_groups(small_groups(), "emulator:jit");
}

TEST_CASE("small rows and views agree with their steps on the GPU", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_groups(small_groups(), "cuda");
}

TEST_CASE("rows and views agree with their steps on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_groups(other_groups(), "cuda");
}

// Each phase is given the whole expression, and the compiler must drop what it does not need. With
// a division left in all three, this kernel is twice as long as one that multiplies, and far
// slower.
TEST_CASE("a softmax divides in its last phase alone") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const auto code_bytes = [](const std::string& last) {
    const Scratch scratch;
    scratch.write("p.yaml", R"yaml(
inputs: {x: {shape: [65536, 4096], fill: 1}}
outputs: {y: y.npy}
steps:
  - {op: reduce, in: x, out: top, kind: max, axis: 1, keepdims: true}
  - {op: reduce, out: total, expr: exp(x - top), axis: 1, keepdims: true}
  - {op: map, out: y, expr: )yaml" +
                                last + "}");
    return std::stod(scratch
                         .shell("KERNELPIPE_CACHE_DIR=. kernelpipe check p.yaml --device cuda "
                                "--compile >&2 && cat kernels/* | wc -c")
                         .out);
  };
  CHECK(code_bytes("exp(x - top) / total") < 1.75 * code_bytes("exp(x - top) * total"));
}

TEST_CASE("a long row compiles for the oldest GPU, and for a cluster on Hopper") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const host::DeviceInfo gpu = host::describe_nominal_gpu(GENERATE(75, 90));
  const host::Plan plan =
      plan_from(softmax("4096, 65536", "1").yaml(), {.device = gpu, .use_tuning = false});
  const auto kernels = computes_in(plan.actions);
  REQUIRE(kernels.size() == 1);
  CHECK_NOTHROW(host::PreparedStep(kernels[0]->task, kernels[0]->offer, gpu));
}

}  // namespace kp::test
