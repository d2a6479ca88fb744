// Every case runs on the CPU, and on a GPU, where the same loops become graphs.
#include <fmt/format.h>

#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

using namespace kp::test;
using Values = std::vector<double>;

namespace {

struct Where {
  std::string device;
  bool from_host = false;
};

// A traced run has no graphs.
Ran run(const std::string& yaml, const Where& where) {
  return run_pipeline(yaml, where.device, {}, {.trace = where.from_host});
}

void counts_and_collects(const Where& where) {
  const Ran ran = run(R"(
inputs: {x: {values: [1, 2, 3]}}
steps:
  - repeat: 3
    count: t
    collect: {frames: x, times: t}
    steps: [{op: map, in: [x, t], out: x, expr: 2*x + t}]
outputs: {frames: print, times: print, t: print}
)",
                      where);
  CHECK(values_of(ran.results.at("frames")) == Values{2, 4, 6, 5, 9, 13, 12, 20, 28});
  CHECK(values_of(ran.results.at("times")) == Values{0, 1, 2});
  CHECK(values_of(ran.results.at("t")) == Values{3});
}

// Three buffers rotate, and the loop stops at every phase of that, by count and by test.
void rotates_buffers(const Where& where) {
  for (const int passes : {0, 1, 2, 3, 4, 200, 201}) {
    for (const bool tested : {false, true}) {
      CAPTURE(passes, tested);
      const std::string header = tested
                                     ? fmt::format("repeat: 999, while: t < {}, count: t", passes)
                                     : fmt::format("repeat: {}", passes);
      const Ran ran = run(R"(
inputs: {old: {values: [0, 0], dtype: i64}, u: {values: [1, 1], dtype: i64}}
steps:
  - {)" + header + R"(, steps: [
      {op: map, in: [old, u], out: new, expr: "(shift(old, 1) + shift(u, 1)) % 1009", boundary: wrap},
      {assign: {old: u, u: new}}]}
outputs: {old: print, u: print}
)",
                          where);
      int old = 0;
      int u = 1;
      for (int pass = 0; pass < passes; ++pass) old = std::exchange(u, (old + u) % 1009);
      CHECK(values_of(ran.results.at("old")) == Values(2, old));
      CHECK(values_of(ran.results.at("u")) == Values(2, u));
      CHECK(ran.failures.empty());
    }
  }
}

void nests(const Where& where) {
  for (const char* outer : {"repeat: 5", "repeat: 9, while: i < 5"}) {
    for (const char* inner : {"repeat: 3", "repeat: 9, while: j <= i"}) {
      CAPTURE(outer, inner);
      const Ran ran = run(fmt::format(R"(
inputs: {{a: {{values: [1, 1], dtype: f64}}, b: {{values: [2, 2], dtype: f64}}}}
steps:
  - {{{}, count: i, steps: [
      {{{}, count: j, steps: [{{op: map, in: [a, j], out: a, expr: a + j}}, {{assign: {{a: b, b: a}}}}]}},
      {{op: dot, in: [a, b], out: ab}},
      {{assign: {{a: b, b: a}}}}]}}
outputs: {{a: print, b: print, ab: print}}
)",
                                      outer, inner),
                          where);
      double a = 1;
      double b = 2;
      for (int i = 0; i < 5; ++i) {
        for (int j = 0; j < (inner == std::string("repeat: 3") ? 3 : i + 1); ++j)
          std::swap(a += j, b);
        std::swap(a, b);
      }
      CHECK(values_of(ran.results.at("a")) == Values(2, a));
      CHECK(values_of(ran.results.at("b")) == Values(2, b));
      CHECK(values_of(ran.results.at("ab")) == Values{2 * a * b});
    }
  }
}

std::string halving(const std::string& header, const std::string& step = "expr: x / 2") {
  return "inputs: {x: 8}\nsteps: [{" + header +
         ", collect: {all: x}, steps: [{op: map, in: x, out: x, " + step +
         "}, {assign: {last: x}}]}]\noutputs: {all: print, last: print}";
}

void stops_and_reports(const Where& where) {
  const Ran met = run(halving("repeat: 50, while: x > 1"), where);
  CHECK(values_of(met.results.at("all")) == Values{4, 2, 1});
  CHECK(met.failures.empty());
  CHECK(run(halving("repeat: 3, while: x > 1"), where).failures.empty());
  CHECK_CONTAINS(run(halving("repeat: 2, while: x > 1"), where).failures, "still holds");
  CHECK(run(halving("repeat: 2, while: x > 1, unmet: ok"), where).failures.empty());
  CHECK_CONTAINS(
      run(halving("repeat: 9, while: x > 1, unmet: ok", "expr: sqrt(-x)"), where).failures,
      "NaN after 1 pass");
  CHECK_CONTAINS(error_from([&] { run(halving("repeat: 9, while: x < 0"), where); }),
                 "'last' is written only in a loop that made no pass");
}

// On a GPU a CPU step cannot be captured, so this is a host loop there.
void mixes_devices(const Where& where) {
  const Ran ran = run(halving("repeat: 50, while: x > 1", "expr: x / 2, impl: reference"), where);
  CHECK(values_of(ran.results.at("all")) == Values{4, 2, 1});
}

// Long enough for a dot of two kernels, on data in mapped memory.
void loops_over_a_long_dot(const Where& where) {
  const Ran ran = run(R"(
inputs: {a: {shape: [100003], fill: 2, memory: mapped}, total: 0}
steps:
  - repeat: 9
    while: total < 1e6
    steps:
      - {op: dot, in: [a, a], out: aa, impl: tuned}
      - {op: map, in: [total, aa], out: total, expr: total + aa}
outputs: {total: print}
)",
                      where);
  CHECK(values_of(ran.results.at("total")) == Values{3 * 400012});
}

void collects_no_rows(const Where& where) {
  const Ran ran = run(R"(
inputs: {x: {values: [1, 2]}, limit: 5}
steps:
  - {repeat: 0, while: limit > 0, unmet: ok, collect: {rows: x}, steps: [{op: map, out: x, expr: x + 1}]}
outputs: [x, rows]
)",
                      where);
  CHECK(ran.results.at("rows").shape == kp::Shape{0, 2});
  CHECK(values_of(ran.results.at("x")) == Values{1, 2});
}

void all_loop_cases(const Where& where) {
  SECTION("count and collect") { counts_and_collects(where); }
  SECTION("no passes") { collects_no_rows(where); }
  SECTION("rotation") { rotates_buffers(where); }
  SECTION("nesting") { nests(where); }
  SECTION("stopping") { stops_and_reports(where); }
  SECTION("a CPU step") { mixes_devices(where); }
  SECTION("a long dot") { loops_over_a_long_dot(where); }
}

}  // namespace

TEST_CASE("loops on the CPU") { all_loop_cases({"cpu"}); }

TEST_CASE("loops on a GPU", "[gpu][memcheck]") {
  REQUIRE_GPU();
  all_loop_cases({"cuda"});
}

// Conditional graph nodes crash racecheck and mislead synccheck, so this is what those see.
TEST_CASE("loops on a GPU, run from the host", "[gpu][sanitize]") {
  REQUIRE_GPU();
  all_loop_cases({"cuda", true});
}

TEST_CASE("progress reaches the host while a GPU loop runs", "[gpu]") {
  REQUIRE_GPU();
  const std::string header = GENERATE("repeat: 20000", "repeat: 10^9, while: x < 20000");
  const kp::host::Plan plan = plan_from(
      "inputs: {x: 0}\nsteps: [{" + header +
          ", steps: [{op: map, in: x, out: x, expr: x + 1}]}]\nexpect: {x: {value: 20000}}",
      {.device = device("cuda").info()});
  kp::Int64 latest = 0;
  const auto note = [&](const kp::host::Loop&, kp::Int64 passes) { latest = passes; };
  CHECK(run_checked(plan, device("cuda"), {.progress = note}).failures.empty());
  CHECK(latest > 0);
  CHECK(latest <= 20000);
}
