#include <cmath>

#include "pipeline/yaml.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

using namespace kp::test;
using kp::host::Node;

namespace {

double number(const std::string& text, const std::string& params = "{}") {
  const auto pipeline = pipeline_from("params: " + params + "\ninputs:\n  a: " + text);
  return as_number(std::get<Node>(pipeline.inputs.at(0).source)).real;
}

std::string mistake(const std::string& yaml) {
  return error_from([&] { plan_from(yaml); });
}

const std::string input = "inputs: {a: {shape: [4], fill: 1}}\n";

}  // namespace

TEST_CASE("numbers follow Python's precedence") {
  const std::pair<const char*, double> cases[] = {
      {"010", 10},       {"1_000", 1000},     {"1e3", 1000},        {"2^3^2", 512},
      {"-2**2", -4},     {"2^-1", 0.5},       {"7 // -2", -4},      {"-7 % 3", 2},
      {"1 // 0", 0},     {"2^64", 0x1p64},    {"1 + 2 * 3 > 6", 1}, {"not 1 or 2", 1},
      {"round(2.5)", 2}, {"max(1, 5, 3)", 5}, {"cos(pi)", -1},      {"where(0, 1, .5)", 0.5}};
  for (const auto& [text, value] : cases) {
    CAPTURE(text);
    CHECK(number(text) == value);
  }
  CHECK(std::isnan(number(".nan")));
}

TEST_CASE("params go into arithmetic by value and into text as written") {
  CHECK(number("-$a^2", "{a: -3}") == -9);
  CHECK(number("2*$b", "{a: 1, b: $a + 2}") == 6);
  CHECK(number("1e-$(k)", "{k: 3}") == 1e-3);
  const auto pipeline = pipeline_from(
      "params: {n: 007, dims: [2, $n]}\ninputs: {a: {shape: $dims, fill: 0}}\noutputs: {a: "
      "$$_$(n)x.npy}");
  CHECK(pipeline.inputs[0].shape == kp::Shape{2, 7});
  CHECK(pipeline.outputs[0].path == "$_007x.npy");
}

TEST_CASE("the command line overrides params, inputs and outputs") {
  const auto pipeline = pipeline_from(
      "params: {n: 1, m: 2*$n}\nx-test: {n: 3}\ninputs: {a: {shape: [$m], fill: 0}, b: {shape: [], "
      "fill: 0, dtype: f16}}\n"
      "outputs: {a: [print, old.npy], b: b.npy}",
      {{"n=5"}, {"b=other.csv"}, {"a=new.npy"}, "folder", true});
  CHECK(pipeline.inputs[0].shape == kp::Shape{10});
  CHECK(pipeline.inputs[1].dtype == kp::DType::float16);
  CHECK_FALSE(pipeline.inputs[1].shape);
  REQUIRE(pipeline.outputs.size() == 3);
  CHECK(pipeline.outputs[1].path == "folder/b.npy");
  CHECK(pipeline.outputs[2].path == "new.npy");
  CHECK_CONTAINS(error_from([] { pipeline_from("params: {size: 1}\n" + input, {{"sise=2"}}); }),
                 "did you mean 'size'?");
}

TEST_CASE("explicit keys win over merged ones, and earlier merges over later") {
  const Node root =
      kp::host::parse_yaml("p", "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}");
  CHECK(to_yaml(*find(root, "c")) == "y: 1\nz: 2\nx: 3\n");
}

TEST_CASE("each mistake is named at its place") {
  const std::string step = input + "steps:\n  - ";
  const std::array<std::string, 3> cases[] = {
      {"", "1:1", "empty"},
      {",", "1:1", "unexpected text"},
      {input + "---\n" + input, "3:1", "second YAML document"},
      {input + input, "2:1", "duplicate key 'inputs'"},
      {input + "stpes: []", "2:1", "did you mean 'steps'?"},
      {"version: 2\nnovelty: 1", "1:10", "version 2"},
      {"steps: &loop [*loop]", "1:15", "its own anchor"},
      {"steps: " + std::string(100, '[') + std::string(100, ']'), "1:71", "limit of 64"},
      {"inputs: {a: {shape: [2.5], fill: 1}}", "1:22", "integer, not 2.5"},
      {"inputs: {a: {shape: [n], fill: 1}}", "1:22", "$n"},
      {"inputs: {a: {shape: [$n], fill: 1}}", "1:22", "no param 'n'"},
      {"inputs: {a: {shape: [2^40, 2^40], fill: 1}}", "1:21", "too large"},
      {"inputs: {a: {shape: [2^44], fill: 1}}", "1:10", "the plan needs 64.0 TiB"},
      {"inputs: {a: {shape: [1], fill: 1, dtype: float}}", "1:42", "float32 or float64"},
      {"inputs: {a: {shape: [1], fill: 2^31, dtype: i32}}", "1:32", "does not fit int32"},
      {"inputs: {a: {shape: [1], random: normal, low: 1}}", "1:42", "'low' does not go with"},
      {"inputs: {a: {values: [[1, 2], [3]]}}", "1:31", "ragged"},
      {"inputs: {a: {values: [1, 2, 3], shape: [2, -1]}}", "1:10", "cannot reshape"},
      {step + "{op: map, in: a, out: b, expr: max(a, 0)}", "3:36", "quote it"},
      {step + "{op: dot, in: [a, a], out: b, impl: tunde}", "3:41", "no implementation 'tunde'"},
      {step + "{op: dot, in: [a, a], out: b, impl: cpu, config: x}", "3:54", "no configuration"},
      {step + "{op: dot, in: a, out: b}", "3:5", "takes 2 input(s), not 1"},
      {step + "{op: dot, in: [a, a]}", "3:5", "`out`"},
      {step + "{op: dot, in: [a, b], out: b}", "3:23", "before any step has written it"},
      {step + "{op: dot, in: [a, a], out: b, device: cpu}", "3:35", "reserved"},
      {step + "\n  - {assign: {b: a}}", "4:3", "empty"},
      {step + "repeat: 1\n    while: ! done\n    steps: []", "4:12", "tags"},
      {step + "{repeat: 2, while: a > 0, steps: [{assign: {b: a}}]}", "3:24", "takes scalars"},
      {step + "{repeat: 2, steps: [{op: dot, in: [a, a], out: a}]}", "3:52", "keeps its shape"},
      {step + "{repeat: 0, steps: [{assign: {b: a}}]}\noutputs: {b: print}", "4:11", "no pass"},
      {step + "{repeat: 2, while: 1, collect: {h: a}, steps: [{assign: {b: a}}]}\n  - {assign: {c: "
              "h}}",
       "4:18", "only be an output"},
      {input + "expect: {a: {value: [1, 1]}}", "2:21", "shape [4]"},
      {input + "expect: {a: {rtol: 1}}", "2:13", "checks nothing"}};
  for (const auto& [yaml, place, cause] : cases) {
    CAPTURE(yaml);
    const std::string report = mistake(yaml);
    CHECK_CONTAINS(report, "p.yaml:" + place + ": error:");
    CHECK_CONTAINS(report, cause);
  }
}

TEST_CASE("growth through aliases, params and expressions is bounded") {
  std::string aliases = "x-0: &a0 [1, 1]\n";
  std::string params = "params:\n  p0: abc\n";
  for (int i = 1; i < 40; ++i) {
    const std::string now = std::to_string(i);
    const std::string last = std::to_string(i - 1);
    aliases += "x-" + now + ": &a" + now + " [*a" + last + ", *a" + last + "]\n";
    params += "  p" + now + ": $p" + last + "$p" + last + "\n";
  }
  CHECK_CONTAINS(mistake(aliases), "a million nodes");
  CHECK_CONTAINS(mistake(params), "limit of 1 MiB");
  std::string sum = "1";
  for (int i = 0; i < 5000; ++i) sum += "+1";
  CHECK_CONTAINS(mistake("inputs: {a: {shape: [], fill: " + sum + "}}"), "10,000 tokens");
}

TEST_CASE("expectations pass and fail as numpy.allclose does") {
  const auto holds = [](const std::string& form, const std::string& expectation) {
    return run_pipeline("inputs: {a: " + form +
                        ", b: {values: [100, 0]}}\nexpect: {a: " + expectation + "}")
        .failures.empty();
  };
  CHECK(holds("{values: [100.01, 0.009]}", "{equals: b}"));
  CHECK_FALSE(holds("{values: [100, 0.011]}", "{value: [100, 0]}"));
  CHECK_FALSE(holds("{values: [100, 0.009]}", "{equals: b, atol: 0}"));
  CHECK_FALSE(holds("1 + 1e-9", "{value: 1}"));
  CHECK_FALSE(holds("{values: [2^60], dtype: i64}", "{value: 2^60 + 1}"));
  CHECK_FALSE(holds(".nan", "{value: 0, atol: inf}"));
  CHECK_FALSE(holds(".nan", "{max: inf}"));
  CHECK(holds("{values: [.nan, .inf]}", "{value: [.nan, .inf]}"));
  CHECK(holds("{values: [0.1]}", "{min: 0.1, max: 0.1}"));
  CHECK_FALSE(holds("{values: [-1]}", "{min: 0, max: 1e9}"));
}
