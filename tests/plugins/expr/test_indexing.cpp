// Where elements come from, against oracles that share nothing with the plugin.
#include <algorithm>
#include <numeric>

#include "cases.hpp"

namespace kp::test {
namespace {

// Bounces between the edges one step at a time; -1 stands for cval.
Int64 cell_for(const std::string& boundary, Int64 i, Int64 n) {
  while (i < 0 || i >= n) {
    if (boundary == "constant") return -1;
    if (boundary == "nearest" || n == 1) return std::clamp<Int64>(i, 0, n - 1);
    if (boundary == "wrap") i += i < 0 ? n : -n;
    if (boundary == "reflect") i = i < 0 ? -1 - i : 2 * n - 1 - i;
    if (boundary == "mirror") i = i < 0 ? -i : 2 * n - 2 - i;
  }
  return i;
}

template <class Value>
void check_each(const HostTensor& got, const Shape& shape, Value value) {
  REQUIRE(got.shape == shape);
  std::vector<double> wanted(got.size());
  for (Int64 i = 0; i < got.size(); ++i) wanted[i] = value(unravel(i, shape));
  CHECK(values_of(got) == wanted);
}

std::string impl_on_cpu() { return GENERATE("reference", "cpu"); }

}  // namespace

TEST_CASE("shift and at follow each boundary, however far they reach") {
  const std::string impl = impl_on_cpu();
  const std::string boundary = GENERATE("constant", "nearest", "wrap", "reflect", "mirror");
  for (const Shape& shape : {Shape{5, 7}, Shape{1, 2}, Shape{3, 700}}) {
    const HostTensor u = random_input(f32, shape);
    for (const Shape& by : {Shape{-1, 0}, Shape{1, 2}, Shape{-11, 23}}) {
      const std::string down = std::to_string(by[0]), right = std::to_string(by[1]);
      for (const std::string& expression :
           {"shift(a, " + down + ", " + right + ")",
            "0 * a + at(a, index(0) + " + down + ", index(1) + " + right + ")"}) {
        CAPTURE(impl, boundary, shape, expression);
        const HostTensor got = run_step(
            {"map", impl, "cval: 3, boundary: " + boundary + ", expr: '" + expression + "'"}, {u});
        check_each(got, shape, [&](const Shape& at) {
          const Shape from{cell_for(boundary, at[0] + by[0], shape[0]),
                           cell_for(boundary, at[1] + by[1], shape[1])};
          return from[0] < 0 || from[1] < 0 ? 3 : host::value_at(u, ravel(from, shape));
        });
      }
    }
  }
}

TEST_CASE("inputs broadcast from the last axis") {
  const HostTensor a = random_input(i32, {4, 1, 5}, 1), b = random_input(i32, {3, 1}, 2),
                   c = random_input(i32, {5}, 3);
  const HostTensor got = run_step(
      {"map", impl_on_cpu(), "expr: 'a * 100 + b * shift(c, 1) + index(1)', boundary: wrap"},
      {a, b, c});
  check_each(got, {4, 3, 5}, [&](const Shape& at) {
    return host::value_at(a, at[0] * 5 + at[2]) * 100 +
           host::value_at(b, at[1]) * host::value_at(c, (at[2] + 1) % 5) +
           static_cast<double>(at[1]);
  });
}

TEST_CASE("reduce takes every set of axes") {
  const std::string impl = impl_on_cpu();
  const Shape shape{3, 4, 1, 5};
  const HostTensor a = random_input(i32, shape);
  for (unsigned mask = 0; mask < 16; ++mask) {
    Shape axes, kept = shape;
    for (int axis = 0; axis < 4; ++axis) {
      if ((mask >> axis & 1U) == 0) continue;
      axes.push_back(axis);
      kept[axis] = 1;
    }
    std::vector<std::vector<double>> terms(element_count(kept));
    for (Int64 i = 0; i < a.size(); ++i) {
      Shape at = unravel(i, shape);
      const double term = host::value_at(a, i) + static_cast<double>(at[1]);
      for (const Int64 axis : axes) at[axis] = 0;
      terms[ravel(at, kept)].push_back(term);
    }
    for (const std::string kind : {"sum", "mean", "min", "max"}) {
      CAPTURE(impl, axes, kind);
      const HostTensor got = run_step(
          {"reduce", impl,
           "expr: a + index(1), keepdims: true, kind: " + kind + ", axis: " + to_string(axes)},
          {a});
      CHECK(got.dtype == (kind == "mean" ? f64 : i64));
      check_each(got, kept, [&](const Shape& at) {
        const std::vector<double>& own = terms[ravel(at, kept)];
        const double sum = std::accumulate(own.begin(), own.end(), 0.0);
        if (kind == "min" || kind == "max")
          return kind == "min" ? std::ranges::min(own) : std::ranges::max(own);
        return kind == "sum" ? sum : sum / static_cast<double>(own.size());
      });
    }
  }
}

TEST_CASE("reductions have NumPy's types, pass NaN on, and sum in 64 bits") {
  const std::string impl = impl_on_cpu();
  const auto gives = [&](const std::string& parameters, const HostTensor& input,
                         const HostTensor& result) {
    return largest_difference(run_step({"reduce", impl, parameters}, {input}), result) == 0;
  };
  const double nan = std::nan("");
  CHECK(gives("", tensor_of({i32, {2}}, {2e9, 2e9}), tensor_of({i64}, {4e9})));
  CHECK(gives("kind: min", tensor_of({i32, {2}}, {4, 3}), tensor_of({i32}, {3})));
  CHECK(gives("", tensor_of({f32, {3}}, {1e8, 1, -1e8}), tensor_of({f32}, {1})));
  CHECK(gives("kind: mean", tensor_of({f16, {2}}, {6e4, 6e4}), tensor_of({f16}, {6e4})));
  CHECK(gives("kind: max", tensor_of({f32, {3}}, {1, nan, 2}), tensor_of({f32}, {nan})));
  CHECK(gives("axis: 0", tensor_of({f32, {0, 2}}, {}), tensor_of({f32, {2}}, {0, 0})));
  CHECK(gives("kind: mean", tensor_of({f64, {0}}, {}), tensor_of({f64}, {nan})));
  CHECK(gives("kind: max, axis: 1", tensor_of({f32, {0, 2}}, {}), tensor_of({f32, {0}}, {})));
}

TEST_CASE("transpose takes every order of axes") {
  const std::string impl = impl_on_cpu();
  const HostTensor a = random_input(bf16, {2, 3, 1, 5});
  Shape axes{0, 1, 2, 3};
  do {
    Shape shape;
    for (const Int64 axis : axes) shape.push_back(a.shape[axis]);
    check_each(run_step({"transpose", impl, "axes: " + to_string(axes)}, {a}), shape,
               [&](const Shape& at) {
                 Shape from(4);
                 for (int axis = 0; axis < 4; ++axis) from[axes[axis]] = at[axis];
                 return host::value_at(a, ravel(from, a.shape));
               });
  } while (std::next_permutation(axes.begin(), axes.end()));
  CHECK(run_step({"transpose", impl}, {a}).shape == Shape{5, 1, 3, 2});
}

TEST_CASE("slice and reshape give what NumPy gives") {
  const std::string impl = impl_on_cpu();
  const HostTensor a = tensor_of({i64, {3, 4}}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  const auto gives = [&](const std::string& index, const Shape& shape,
                         const std::vector<double>& values) {
    const HostTensor got = run_step({"slice", impl, "index: '" + index + "'"}, {a});
    return got.shape == shape && values_of(got) == values;
  };
  CHECK(gives("1:-1, ::2", {1, 2}, {4, 6}));
  CHECK(gives("-1", {4}, {8, 9, 10, 11}));
  CHECK(gives("..., 1", {3}, {1, 5, 9}));
  CHECK(gives("::-2, 99:0:-2", {2, 2}, {11, 9, 3, 1}));
  CHECK(gives("[None, 2, -99:8 // 4,]", {1, 2}, {8, 9}));
  CHECK(gives("min(1, 2), 6/2", {}, {7}));
  CHECK(gives("2:1", {0, 4}, {}));

  const HostTensor reshaped = run_step({"reshape", impl, "shape: [2, -1, 3]"}, {a});
  CHECK(reshaped.shape == Shape{2, 2, 3});
  CHECK(values_of(reshaped) == values_of(a));
}

TEST_CASE("mistakes in transpose, reshape and slice are named") {
  const auto refusal = [](const std::string& op, const std::string& parameters) {
    return error_from(
        [&] { run_step({op, "reference", parameters}, {random_input(f32, {3, 4})}); });
  };
  CHECK_CONTAINS(refusal("transpose", "axes: [0, 0]"), "each of the 2 axes");
  CHECK_CONTAINS(refusal("reshape", "shape: [5, -1]"), "12 elements");
  CHECK_CONTAINS(refusal("reshape", "shape: [-1, -1]"), "only one");
  CHECK_CONTAINS(refusal("slice", "index: '3'"), "outside axis 0");
  CHECK_CONTAINS(refusal("slice", "index: '0, 0, 0'"), "too many");
  CHECK_CONTAINS(refusal("slice", "index: '::0'"), "cannot be 0");
  CHECK_CONTAINS(refusal("slice", "index: '0.5:'"), "'0.5' is not a whole number");
}

}  // namespace kp::test
