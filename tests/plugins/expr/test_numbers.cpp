// Roundings, sums and notes, against oracles that share nothing with the plugin.
#include <cmath>
#include <random>

#include "cases.hpp"
#include "support/pipelines.hpp"

namespace kp::test {
namespace {

// The nearest number with so many significant bits, ties to even. A long double holds any input.
double nearest_with(int bits, int least_exponent, long double value) {
  const int spacing = std::max(std::ilogb(value), least_exponent) - (bits - 1);
  return static_cast<double>(std::ldexp(std::rint(std::ldexp(value, -spacing)), spacing));
}

// Just off the ties of the narrow type, where rounding twice goes wrong.
template <class Wide>
void check_near_ties(const std::string& impl, DType from, DType to, int least, int most) {
  const int bits = to == f16 ? 11 : to == bf16 ? 8 : 24;
  std::mt19937_64 random(bits);
  HostTensor input({from, {1001}});
  std::vector<double> wanted;
  for (Wide& value : std::span(input.as<Wide>(), input.size())) {
    const auto odd = static_cast<long double>((random() >> (64 - bits)) | 1U | (1U << bits));
    const int exponent = least + static_cast<int>(random() % (most - least));
    const long double tie = std::ldexp(random() % 2 == 0 ? odd : -odd, exponent - bits);
    const long double hair = is_integer<Wide> ? 1 : std::ldexp(1, exponent - 50);
    value = static_cast<Wide>(tie + hair * (static_cast<int>(random() % 3) - 1));
    wanted.push_back(nearest_with(bits, to == f16 ? -14 : -126, value));
  }
  CAPTURE(impl, to_string(from), to_string(to));
  CHECK(values_of(run_step({"map", impl, "expr: a, dtype: " + to_string(to)}, {input})) == wanted);
}

void check_numbers(const std::string& impl) {
  check_near_ties<double>(impl, f64, f16, -20, 15);
  check_near_ties<double>(impl, f64, bf16, -130, 127);
  check_near_ties<Int32>(impl, i32, bf16, 10, 30);
  check_near_ties<Int64>(impl, i64, bf16, 10, 62);
  check_near_ties<Int64>(impl, i64, f32, 26, 62);

  const HostTensor large = tensor_of({i64, {2, 3}}, std::vector(6, 0x1p62));
  const auto sum = [&](const std::string& parameters) {
    return values_of(run_step({"reduce", impl, parameters}, {large}));
  };
  CHECK(sum("dtype: float64") == std::vector{0x6p62});
  CHECK(sum("axis: 1, dtype: float32") == std::vector{0x3p62, 0x3p62});
  CHECK(sum("axis: 1") == std::vector{-0x1p62, -0x1p62});
}

std::string note_on(const std::string& dtype, int length, const std::string& step) {
  std::string notes;
  plan_from("inputs: {x: {shape: [" + std::to_string(length) + "], fill: 1, dtype: " + dtype +
                "}, n: {like: x, fill: 1, dtype: int32}}\nsteps: [{in: [x, n], out: y, " + step +
                "}]\noutputs: {y: print}",
            {.notes = [&](const std::string& note) { notes += note; }});
  return notes;
}

}  // namespace

TEST_CASE("conversions round once, and a float sum of integers does not wrap") {
  check_numbers(GENERATE("reference", "cpu"));
}

TEST_CASE("conversions and sums are the same on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_numbers("tuned");
}

TEST_CASE("a GPU's division is rounded as the CPU's is, at any magnitude", "[gpu]") {
  REQUIRE_GPU();
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector inputs{HostTensor({f32, {1 << 24}}), HostTensor({f32, {1 << 24}})};
  for (HostTensor& input : inputs) {
    for (unsigned& bits : std::span(input.as<unsigned>(), input.size())) {
      // Zeros, powers of two and their predecessors, which are the hard cases.
      constexpr std::array<unsigned, 8> masks{0x80000000, 0xff800000, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U};
      const unsigned kind = random() % masks.size();
      bits = (random() & masks[kind]) | (kind == 2 ? 0x7fffffU : 0);
    }
  }
  for (const char* expression : {"expr: a / b", "expr: 1 / (a / b) > 0"}) {
    CHECK(largest_difference(run_step({"map", "tuned", expression}, inputs),
                             run_step({"map", "cpu", expression}, inputs)) == 0);
  }
}

TEST_CASE("`fill` and `values` round once") {
  const Ran ran = run_pipeline(R"(
inputs:
  a: {shape: [2], fill: 65519.9999, dtype: float16}
  b: {values: [2^60 + 2^52 + 1], dtype: bfloat16}
steps: []
outputs: {a: print, b: print}
)");
  CHECK(values_of(ran.results.at("a")) == std::vector<double>{65504, 65504});
  CHECK(values_of(ran.results.at("b")) == std::vector{0x1.02p60});
}

TEST_CASE("an input that fusion shows to be constant is still no literal") {
  const std::string yaml = R"(
inputs: {n: {values: [2, 3], dtype: int64}, x: {values: [0.1, 1], dtype: float16}}
steps:
  - {op: map, out: k, expr: "-1"}
  - {op: map, out: c, expr: "0.1"}
  - {op: map, in: [n, k], out: whole, expr: 8 * n^k}
  - {op: map, in: [n, k], out: part, expr: 6.0 * n^k}
  - {op: map, in: [x, c], out: same, expr: x == c}
outputs: {whole: print, part: print, same: print}
)";
  const Ran ran = run_pipeline(yaml, "cpu", {.fuse = GENERATE(true, false)});
  CHECK(values_of(ran.results.at("whole")) == std::vector<double>{0, 0});
  CHECK(values_of(ran.results.at("part")) == std::vector<double>{3, 2});
  CHECK(values_of(ran.results.at("same")) == std::vector<double>{0, 0});
}

TEST_CASE("a whole number that the result's float type may round gets a note with the fix") {
  const std::string first = "op: reduce, kind: min, expr: 'where(x > 0, index(0), inf)'";
  CHECK_CONTAINS(note_on("bfloat16", 257, "op: reduce, expr: x > 0"),
                 "rounds a count above 256; add `dtype: int64`");
  CHECK_CONTAINS(note_on("float32", (1 << 24) + 1, "op: reduce, expr: 'where(x > 0, 1.0, 0)'"),
                 "a count");
  CHECK_CONTAINS(note_on("float16", 2050, first), "an index above 2048; add `dtype: float32`");
  CHECK_CONTAINS(note_on("float32", 3, "op: map, expr: 'where(x > 0, n, -1)'"), "an integer");
  CHECK_CONTAINS(note_on("float32", 3, "op: map, expr: x + n"), "`dtype: float64`");

  CHECK(note_on("bfloat16", 256, "op: reduce, expr: x > 0").empty());
  CHECK(note_on("bfloat16", 999, "op: reduce, expr: x > 0, dtype: bfloat16").empty());
  CHECK(note_on("bfloat16", 999, "op: reduce, expr: x > 0, kind: mean").empty());
  CHECK(note_on("float16", 2049, first).empty());
  CHECK(note_on("float64", 3, "op: map, expr: x + n").empty());
  CHECK(note_on("bfloat16", 999, "op: map, expr: 'where(n, x * n, index(0) % 7)'").empty());
}

}  // namespace kp::test
