// The meaning of expressions. The expected values are NumPy's.
#include <cmath>
#include <limits>
#include <numbers>

#include "cases.hpp"

namespace kp::test {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

HostTensor list(DType dtype, const std::vector<double>& values) {
  return tensor_of({dtype, {std::ssize(values)}}, values);
}

HostTensor scalar(DType dtype, double value) { return tensor_of({dtype}, {value}); }

struct Meaning {
  std::string expression;
  std::vector<HostTensor> inputs;
  HostTensor result;
  std::string more{};
  double tolerance = 0;
};

std::vector<Meaning> meanings() {
  const HostTensor ints = list(i32, {-7, 7, 0});
  const HostTensor floats = list(f32, {-1.5, 2.5, 0});
  return {
      {"-a ** 2 + 2 ^ 3 ^ 2 * 1 - -a", {ints}, list(i32, {456, 470, 512})},
      {"a // 2 * 10 + a % -3", {ints}, list(i32, {-41, 28, 0})},
      {"5 // a + 5 % a", {ints}, list(i32, {-3, 5, 0})},
      {"a // 2 * 10 + a % 2", {floats}, list(f32, {-9.5, 10.5, 0})},
      {"1 / (a % -0.5)", {list(f32, {1})}, list(f32, {-inf})},
      {"1 / (a // -9)", {list(f32, {-1})}, list(f32, {inf})},
      {"a / 2", {ints}, list(f64, {-3.5, 3.5, 0})},
      {"a * 2147483647 + 1", {ints}, list(i32, {-2147483640, 2147483642, 1})},
      {"a + 2^40", {ints}, list(i64, {0x1p40 - 7, 0x1p40 + 7, 0x1p40})},
      {"a * 2^-1 + 10^20 / 1e20", {floats}, list(f32, {0.25, 2.25, 1})},
      {"a * 2^-index(0)", {list(f64, {8, 8, 8})}, list(f64, {8, 4, 2})},
      {"(index(0) + 1)^-2", {}, list(f32, {1, 0.25}), "shape: [2], dtype: float32"},
      {"a * 2^-3", {ints}, list(f64, {-0.875, 0.875, 0})},
      {"2^-3", {}, scalar(f64, 0.125)},
      {"2^a", {ints}, list(i32, {0, 128, 1})},
      {"b * (2^a + 1)", {ints, floats}, list(f32, {-1.51171875, 322.5, 0})},
      {"1.0 * (3^a % 7) + 2^b", {list(i64, {39, 0}), list(i32, {1, -1})}, list(f64, {8, 1.5})},
      {"0.5 * 2^a", {list(i32, {30, 31, 70})}, list(f64, {0x1p29, 0x1p30, 0x1p69})},
      {"2^a", {ints}, list(bf16, {0x1p-7, 128, 1}), "dtype: bfloat16"},
      {"a * (2^62 + 2^62) - a * -(-2^62 - 2^62)", {floats}, list(f32, {0, 0, 0})},
      {"a * (2^62 + 2^62)", {floats}, list(f32, {-0x1.8p63, 0x1.4p64, 0})},
      {"a / size(0)^70", {list(f64, {1, 2})}, list(f64, {0x1p-70, 0x1p-69})},
      {"a * 2^64", {ints}, list(f64, {-0x7p64, 0x7p64, 0}), "dtype: float64"},
      {"a / 2^140", {list(f32, {0x1p100, 0})}, list(f32, {0x1p-40, 0})},
      {"a * 2^140", {list(f32, {0x1p-100, 0})}, list(f32, {0x1p40, 0})},
      {"a == 0.1", {list(f16, {0.1, 0.5})}, list(f16, {1, 0})},
      {"where(-9999 != a, a, 0)", {list(f16, {-9999, 0.5})}, list(f16, {0, 0.5})},
      {"(a > 0.3) + 2 * (abs(a) <= 0.3)", {list(bf16, {0.3, -0.3, 1})}, list(bf16, {2, 2, 1})},
      {"max(shift(a, 1), 0.1) == 0.1", {list(f16, {0, 7, 0})}, list(f16, {0, 1, 1})},
      {"(a == 0.1) * b", {list(bf16, {0.1}), list(f64, {3})}, list(f64, {3})},
      {"a", {list(f64, {65519.9999})}, list(f16, {65504}), "dtype: float16"},
      {"a", {scalar(f64, 1 + 0x1p-8 + 0x1p-40)}, scalar(bf16, 1 + 0x1p-7), "dtype: bfloat16"},
      {"a + 1", {list(i64, {0x1.01p60})}, list(bf16, {0x1.02p60}), "dtype: bfloat16"},
      {"a", {list(i64, {0x1p32 + 5, 0x1p31})}, list(i32, {5, -0x1p31}), "dtype: int32"},
      {"a > 0", {floats}, list(f32, {0, 1, 0})},
      {"a >= 0 and not a == 7 or a < -1", {ints}, list(i32, {1, 0, 1})},
      {"where(index(0) == 1, 5, a)", {ints}, list(i32, {-7, 5, 0})},
      {"index(0) * size(-1)", {floats}, list(i64, {0, 3, 6})},
      {"a == 0.1", {list(f32, {0.1, 0.2})}, list(f32, {1, 0})},
      {"round(a) + 10 * floor(a) + 100 * ceil(a)", {floats}, list(f32, {-122, 322, 0})},
      {"round(a) + abs(a) + 100 * sign(a)", {ints}, list(i32, {-100, 114, 0})},
      {"min(a, 1, b) + max(b, a)",
       {list(f64, {nan, 2, 5}), list(f64, {0, nan, 3})},
       list(f64, {nan, nan, 6})},
      {"isnan(a) + 2 * (a == inf) + where(a, 4, 0)",
       {list(f32, {nan, inf, 0})},
       list(f32, {5, 6, 0})},
      {"isinf(a) + 2 * isfinite(a)", {list(f16, {nan, -inf, 65504})}, list(f16, {0, 1, 2})},
      {"isinf(a) + 2 * isfinite(a)", {ints}, list(i32, {2, 2, 2})},
      {"clip(a, -1, 5) + pow(a, 2)", {ints}, list(i32, {48, 54, 0})},
      {"clip(a, 3, 2)", {list(f32, {nan, 0, 9})}, list(f32, {nan, 2, 2})},
      {"rsqrt(a) + 2 * log1p(a) + 3 * expm1(a) + 4 * asin(a) + 5 * acos(a) + 6 * atan(a) + "
       "7 * sinh(a) + 8 * cosh(a)",
       {list(f64, {0.5})},
       list(f64, {26.95225096317811}),
       "",
       1e-13},
      {"pi", {}, scalar(f64, std::numbers::pi)},
      {"1 + 2", {}, list(i64, {3, 3}), "shape: [2]"},
      {"a * b", {floats, scalar(f64, 2)}, list(f32, {-3, 5, 0})},
      {"a * b", {ints, scalar(f32, 0.5)}, list(f32, {-3.5, 3.5, 0})},
      {"a + b", {floats, list(f64, {1})}, list(f64, {-0.5, 3.5, 1})},
      {"a + b", {list(f16, {1}), list(bf16, {2})}, list(f32, {3})},
      {"a + b", {ints, scalar(i64, 1)}, list(i64, {-6, 8, 1})},
      {"a * a / 1024", {list(f16, {1024})}, list(f16, {1024})},
      {"a + 1e-10", {list(f32, {1})}, list(f64, {1 + 1e-10}), "dtype: float64"},
      {"a",
       {list(f64, {-2.7, 2.7, nan, inf, -1e30})},
       list(i32, {-2, 2, 0, 0x1p31 - 1, -0x1p31}),
       "dtype: int32"},
      {"at(a, b)", {ints, list(f32, {-0.5, 1.9, 3, 0})}, list(f32, {9, 7, 9, -7}), "cval: 9"},
      {"at(a, 0)", {list(f32, {})}, scalar(f32, 4), "cval: 4"},
      {"shift(a, 1.0)", {list(f16, {1, 2})}, list(f32, {2, 0.1}), "cval: 0.1, dtype: float32"},
      {"sqrt(a) + exp(a) + log(a) + log2(a) + log10(a) + sin(a) + cos(a) + tan(a) + tanh(a) + "
       "atan2(a, 2) + erf(a) + a ** a",
       {list(f64, {0.5})},
       list(f64, {4.1996639453875835}),
       "",
       1e-14},
  };
}

void check_meanings(const std::string& impl) {
  for (const auto& [expression, inputs, result, more, tolerance] : meanings()) {
    const HostTensor got = run_step({"map", impl, "expr: '" + expression + "', " + more}, inputs);
    CAPTURE(impl, expression, to_string(got), values_of(got));
    CHECK(largest_difference(got, result) <= tolerance);
  }
}

std::string refusal(const std::string& op, const std::string& parameters,
                    const std::vector<HostTensor>& inputs) {
  return error_from([&] { run_step({op, "reference", parameters}, inputs); });
}

}  // namespace

TEST_CASE("expressions have Python's precedence and NumPy's types") {
  check_meanings(GENERATE("reference", "cpu"));
}

TEST_CASE("expressions mean the same on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_meanings("tuned");
}

TEST_CASE("an expression of 10,000 tokens is no deeper than the stack allows") {
  std::string sum = "a";
  for (int i = 1; i < 5000; ++i) sum += "+a";
  const HostTensor got =
      run_step({"map", GENERATE("reference", "cpu"), "expr: " + sum}, {list(i32, {1, -2})});
  CHECK(values_of(got) == std::vector<double>{5000, -10000});
}

TEST_CASE("mistakes in map and reduce are named") {
  const HostTensor grid = random_input(f32, {3, 4});
  CHECK_CONTAINS(refusal("map", "expr: a + rate", {grid}), "`in: [a, rate]`");
  CHECK_CONTAINS(refusal("map", "expr: a +", {grid}), "ends where a value should be");
  CHECK_CONTAINS(refusal("map", "expr: a + b", {grid, random_input(f32, {3})}),
                 "b [3] does not broadcast with a [3, 4]");
  CHECK_CONTAINS(refusal("map", "expr: a, shape: [4]", {grid}),
                 "does not broadcast with `shape` [4]");
  CHECK_CONTAINS(refusal("map", "expr: 1, shape: [-1]", {}), "negative extent");
  CHECK_CONTAINS(refusal("map", "expr: 1, shape: [2^40, 2^40]", {}), "too large");
  CHECK_CONTAINS(refusal("map", "expr: 'shift(a, 1)'", {grid}), "takes 2 number(s)");
  CHECK_CONTAINS(refusal("map", "expr: 'shift(a, a, 0)'", {grid}), "constant whole number");
  CHECK_CONTAINS(refusal("map", "expr: 'shift(a, 0.5, 0)'", {grid}), "constant whole number");
  CHECK_CONTAINS(refusal("map", "expr: 'shift(2 * a, 1, 0)'", {grid}), "an input's name");
  CHECK_CONTAINS(refusal("map", "expr: a * index(2)", {grid}), "no axis 2");
  CHECK_CONTAINS(refusal("map", "expr: 'shift(a, 1)', cval: 0.5", {list(i32, {1, 2})}),
                 "whole number");
  CHECK_CONTAINS(refusal("map", "expr: 'at(a, 0)', boundary: wrap", {list(f32, {})}), "empty");
  CHECK_CONTAINS(refusal("reduce", "", {grid, grid}), "needs `expr`");
  CHECK_CONTAINS(refusal("reduce", "axis: [1, -1]", {grid}), "twice");
  CHECK_CONTAINS(refusal("reduce", "kind: max", {list(f32, {})}), "no max");
}

}  // namespace kp::test
