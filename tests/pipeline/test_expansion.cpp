// `use`, `for`, `if`, `size` and inferred `in`.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "plan/arena.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

using namespace kp::test;

namespace {

using Numbers = std::vector<double>;

Numbers y_of(const std::string& yaml) {
  return values_of(run_pipeline(yaml + "\noutputs: [y]").results.at("y"));
}

// All but the names.
std::string outline(const kp::host::Plan& plan) {
  std::string text = fmt::format("{} bytes, {} loops", plan.arena_bytes, plan.loop_count);
  for (const kp::host::Compute* step : computes_in(plan.actions)) {
    text += fmt::format("\n{} {} of {}:", step->task.operation->name, step->offer.label(),
                        step->step_numbers.size());
    for (const kp::TensorType& type : step->task.outputs) text += " " + to_string(type);
  }
  return text;
}

std::string refusal(const std::string& yaml) {
  return error_from([&] { plan_from(yaml); });
}

}  // namespace

TEST_CASE("a pipeline gets the plan and the result of its written-out form") {
  const std::string inputs = "inputs: {u: {shape: [33, 17], random: normal}}\noutputs: [u]\n";
  const std::string brief = inputs + R"(
params: {gain: 0.5}
define:
  relax:
    params: {k: null}
    inputs: {x: given}
    steps:
      - {op: map, out: t, expr: '$gain * shift(x, $k, 0) / size(x, -1)'}
      - {if: $k % 2, steps: [{op: map, out: x, expr: x - t}], else: [{op: map, out: x, expr: x + t}]}
    outputs: {x: $nonsense.npy}
    expect: {x: {value: 0}}
steps:
  - repeat: size(u, 0) // 11
    steps: [{for: {k: range(2)}, steps: [{use: relax, with: {k: $(k - 1)}, in: u, out: u}]}]
)";
  const std::string written = inputs + R"(
steps:
  - repeat: 3
    steps:
      - {op: map, in: u, out: t, expr: "0.5 * shift(u, -1, 0) / 17"}
      - {op: map, in: [u, t], out: u, expr: u - t}
      - {op: map, in: u, out: t, expr: "0.5 * shift(u, 0, 0) / 17"}
      - {op: map, in: [u, t], out: u, expr: u + t}
)";
  CHECK(outline(plan_from(brief)) == outline(plan_from(written)));
  const Ran ran = run_pipeline(brief);
  CHECK(ran.failures.empty());
  CHECK(values_of(ran.results.at("u")) == values_of(run_pipeline(written).results.at("u")));
}

TEST_CASE("a used pipeline has its own names, and its inputs are loaded once") {
  const std::string yaml = R"(
define:
  step:
    params: {by: 1}
    inputs: {x: given, w: {like: x, fill: $by}}
    steps: [{op: map, out: w, expr: 2*w}, {op: map, out: y, expr: x + w}]
    outputs: [y, w]
inputs: {y: {values: [1, 2]}, w: 100, x: 1000}
steps:
  - {repeat: 2, steps: [{use: step, in: y, out: y}]}
  - {use: step, in: y, out: y}
  - {use: step, with: {by: 5}, in: y, out: [y, ten]}
  - {use: step, in: [y, ten], out: y}
  - {op: map, out: y, expr: y + w + x})";
  CHECK(y_of(yaml) == Numbers{1137, 1138});
  CHECK(plan_from(yaml).inputs.size() == 5);
}

TEST_CASE("a used pipeline may return what its `while` collected") {
  CHECK(y_of(R"(
define:
  halve:
    inputs: {x: given}
    steps: [{repeat: 9, while: x > 1, collect: {all: x}, steps: [{op: map, out: x, expr: x / 2}]}]
    outputs: [all]
inputs: {x: 8}
steps: [{use: halve, in: x, out: y}])") == Numbers{4, 2, 1});
}

TEST_CASE("for walks lists and ranges as Python does") {
  const std::pair<const char*, double> cases[] = {
      {"range(4)", 123},    {"'range(2, 5)'", 234}, {"'range(7, 0, -3)'", 741},
      {"'range(3, 3)'", 0}, {"range(-2)", 0},       {"$list", 56},
      {"$span", 12},        {"[1 + 1, -1]", 19},    {"'range(min(9, size(three, 0)))'", 12}};
  for (const auto& [values, digits] : cases) {
    CAPTURE(values);
    CHECK(
        y_of(fmt::format("params: {{list: [5, 6], span: range(3), k: 9}}\n"
                         "inputs: {{y: 0, three: {{values: [0, 0, 0]}}}}\nsteps:\n"
                         "  - {{for: {{k: {}}}, steps: [{{op: map, out: y, expr: 10*y + 1*$k}}]}}",
                         values)) == Numbers{digits});
  }
  CHECK(y_of(R"(
inputs: {u0: 1}
steps:
  - for: {k: range(2), by: [3, 5]}
    steps: [{op: map, out: next, expr: u$k * $by}, {assign: {u$(k + 1): next}}]
  - {op: map, out: y, expr: u1 + u2 + 2^$(-1 - 0 + 3) - $(0 - 2)^2})") == Numbers{18});
}

TEST_CASE("an if over params leaves the other branch unread") {
  for (const std::string truth : {"true", "Yes", "2", "1 < 2"}) {
    CHECK(y_of("params: {on: " + truth + R"(}
steps:
  - if: not $on
    steps: [{op: absent, in: nothing, out: $nowhere}, {use: missing.yaml}]
    else: [{op: map, out: y, expr: 7}])") == Numbers{7});
  }
}

TEST_CASE("an if compares a param with words") {
  const std::string steps = R"(
inputs: {y: 0}
steps:
  - for: {mode: [fast, slow, "off", fast]}
    steps:
      - {if: $mode == fast, steps: [{op: map, out: y, expr: y + 1}]}
      - {if: y > 0 and off != $mode, steps: [{op: map, out: y, expr: y + 10}]})";
  CHECK(y_of(steps) == Numbers{32});
  CHECK_CONTAINS(refusal("steps: [{if: fast == slow, steps: []}]"), "defines 'fast'");
}

TEST_CASE("an expression takes the tensors that it names, and no constant") {
  const std::string inputs = "inputs: {pi: 3, e5: 2, x: {values: [1, 2]}, max: 4}\nsteps:\n  - ";
  CHECK(y_of(inputs + "{op: map, out: y, expr: 'floor(pi * 1e2) + max(x, max) + 0*1.e5'}") ==
        Numbers{318, 318});
  CHECK(y_of(inputs + "{op: map, in: pi, out: y, expr: pi}") == Numbers{3});
  CHECK(y_of(inputs + "{op: reduce, out: y, expr: x * e5 and not(x > 1)}") == Numbers{1});
  CHECK(y_of(inputs + "{op: map, out: y, expr: 'size(x, 0)'}") == Numbers{2});
  CHECK(y_of(inputs + "{op: slice, in: x, out: y, index: 'size(x, 0) - 1:'}") == Numbers{2});
}

TEST_CASE("each mistake of expansion is named at its place") {
  const std::string start =
      "params: {n: 3}\n"
      "define: {f: {params: {k: null}, inputs: {x: given}, steps: [], outputs: [x]}}\n"
      "inputs: {a: {shape: [4], fill: 1}, s: 1}\nsteps:\n  - ";
  const std::array<std::string, 3> cases[] = {
      {"{use: g}", "5:11", "neither under `define`"},
      {"{use: g.yaml}", "5:11", "no file 'g.yaml'"},
      {"{use: f, in: a}", "2:23", "with: {k: ...}"},
      {"{use: f, with: {k: 1, kk: 1}, in: a}", "5:27", "no param 'kk'"},
      {"{use: f, with: {k: 1}}", "5:5", "does not give it"},
      {"{use: f, with: {k: 1}, in: [a, s]}", "5:36", "1 input(s)"},
      {"{use: f, with: {k: 1}, in: a, out: [b, c]}", "5:44", "1 output(s)"},
      {"{use: f, with: {k: 1}, in: q}", "5:32", "defines 'q'"},
      {"{for: {i: range(2), j: [1]}, steps: []}", "5:28", "walk together"},
      {"{for: {i: 3}, steps: []}", "5:15", "a list or a range"},
      {"{for: {i: 'range(0, 3, 0)'}, steps: []}", "5:15", "cannot be 0"},
      {"{for: {i: range(10^9)}, steps: []}", "5:15", "100,000 steps"},
      {"{op: map, out: b, expr: $(n / 2)}", "5:29", "integer, not 1.5"},
      {"{op: map, out: b, expr: a + n}", "5:29", "a param is written $n"},
      {"{op: reduce, out: b, expr: aa}", "5:32", "did you mean 'a'?"},
      {"{op: map, out: b, expr: 'size(a, 1)'}", "5:29", "no axis 1"},
      {"{op: map, out: b, expr: a, if: 1}", "5:32", "steps of their own"},
      {"{if: n > 1, steps: []}", "5:10", "a param is written $n"},
      {"{if: a > 1, steps: []}", "5:10", "`if` takes scalars"},
      {"{else: []}", "5:12", "same step"},
      {"{if: s, steps: [{assign: {b: a}}]}\noutputs: [b]", "6:11", "does not hold"},
      {"{if: s, steps: [], else: [{assign: {b: a}}]}\noutputs: [b]", "6:11", "line 5 holds"},
      {"{if: s, steps: [{assign: {s: a}}]}\noutputs: [s]", "5:31", "one type on both paths"}};
  for (const auto& [step, place, cause] : cases) {
    CAPTURE(step);
    const std::string report = refusal(start + step);
    CHECK_CONTAINS(report, "p.yaml:" + place + ": error:");
    CHECK_CONTAINS(report, cause);
  }
  CHECK_CONTAINS(refusal("inputs: {x: given}"), "--input x=FILE");
}

TEST_CASE("an error shows the chain of uses") {
  const std::string report = refusal(R"(define:
  inner: {inputs: {x: given}, steps: [{op: transpose, in: x, out: x, axes: [5]}]}
  outer: {inputs: {x: given}, steps: [{use: inner, in: x}]}
inputs: {a: {values: [1]}}
steps: [{for: {k: [7]}, steps: [{use: outer, in: a}]}])");
  CHECK_CONTAINS(report, "p.yaml:2:");
  CHECK_CONTAINS(report,
                 "  in inner, used at p.yaml:3:39\n  in outer, used at p.yaml:5:33\n"
                 "  in the pass with k = '7', of the `for` at p.yaml:5:9\n");
}

TEST_CASE("uses nest 64 deep, and a runaway is refused") {
  const auto descent = [](int depth, int calls, const char* step) {
    return fmt::format(R"(
define:
  f:
    params: {{n: null}}
    inputs: {{y: given}}
    steps:
      - {2}
      - if: $n * size(y, 0) > 1
        steps: [{{for: {{k: range({1})}}, steps: [{{use: f, with: {{n: $(n - 1)}}, in: y, out: y}}]}}]
    outputs: [y]
inputs: {{y: {{values: [0]}}}}
steps: [{{use: f, with: {{n: {0}}}, in: y, out: y}}])",
                       depth, calls, step);
  };
  const char* add = "{op: map, out: y, expr: y + 1, impl: cpu}";
  CHECK(y_of(descent(64, 1, add)) == Numbers{64});
  CHECK(y_of(descent(8, 2, add)) == Numbers{255});
  CHECK_CONTAINS(refusal(descent(65, 1, add)), "limit of 64");
  CHECK_CONTAINS(refusal(descent(17, 2, add)), "limit of 100,000 steps");
  CHECK_CONTAINS(refusal(descent(60, 3, "{if: 0, steps: []}")), "limit of 4,000,000 nodes");
  const std::string nest =
      "{for: {i: range(400)}, steps: [{for: {j: range(SIZE)}, steps: [{assign: {z: y}}]}]}";
  const auto with_size = [&](const char* size) {
    return std::string(nest).replace(nest.find("SIZE"), 4, size);
  };
  CHECK_CONTAINS(refusal(descent(1, 1, with_size("400").c_str())), "limit of 100,000 steps");
  CHECK(y_of("params: {i: 400}" + descent(1, 1, with_size("$i // 399").c_str())) == Numbers{0});
}

TEST_CASE("a crowd of buffers is laid out without overlap") {
  std::vector<kp::host::Tenancy> buffers(6000);
  for (std::size_t i = 0; i < buffers.size(); ++i)
    buffers[i] = {1 + i * 7919 % 5000, i, i + i * 31 % 2000};
  const std::size_t size = lay_out(buffers);
  CHECK(size < 1500 * 3000);
  for (std::size_t moment = 0; moment < 8000; moment += 97) {
    std::map<std::size_t, std::size_t> ends;
    std::size_t overlaps = 0, end = 0;
    for (const kp::host::Tenancy& buffer : buffers) {
      if (buffer.first <= moment && moment <= buffer.last)
        overlaps += ends.emplace(buffer.offset, buffer.offset + buffer.bytes).second ? 0 : 1;
    }
    for (const auto& [offset, next] : ends) overlaps += offset < std::exchange(end, next) ? 1 : 0;
    CHECK((overlaps == 0 && end <= size));
  }
}

TEST_CASE("every command understands files that use files") {
  const Scratch folder;
  std::filesystem::create_directory(folder.path() / "lib");
  folder.write("p.yaml", R"(
inputs: {x: given}
steps:
  - for: {k: range(2)}
    steps: [{use: lib/scale.yaml, with: {k: $k, offset: ten.csv}, in: x, out: x}]
  - {op: dot, in: [x, x], out: y}
  - {if: y > 0, steps: [{op: map, out: y, expr: sqrt(y)}]}
outputs: [y]
)");
  folder.write("lib/scale.yaml", R"(
params: {k: null, offset: null, times: 2}
inputs: {x: given, w: w$k.csv, offset: $offset}
steps:
  - {op: matmul, in: [x, w], out: x}
  - {op: map, out: x, expr: x + offset}
  - if: $times > 1
    steps: [{use: scale.yaml, with: {k: $k, offset: $offset, times: 1}, in: x, out: x}]
outputs: [x]
)");
  folder.write("x.csv", "1\n0\n");
  folder.write("ten.csv", "10\n0\n");
  folder.write("lib/w0.csv", "2,0\n0,2\n");
  folder.write("lib/w1.csv", "3,0\n0,3\n");
  const auto command = [&](const std::string& words) {
    const Finished done = folder.shell("KERNELPIPE_CACHE_DIR=cache kernelpipe " + words +
                                       " --device cpu --json --no-fuse");
    INFO(done.err);
    REQUIRE(done.status == 0);
    return nlohmann::json::parse(done.out);
  };
  const nlohmann::json ran = command("run p.yaml --input x=x.csv --trace t.json");
  CHECK(ran["outputs"]["y"]["value"] == 346);
  CHECK(ran["steps"][2]["use"] == "scale*2");
  CHECK(ran["steps"][2]["file"] == "lib/scale.yaml");
  CHECK(ran["steps"][9]["branch"] == 0);
  CHECK(ran["branches"][0]["taken"] == 1);
  CHECK(ran["loops"].empty());
  CHECK_CONTAINS(folder.read("t.json"), "scale: x = matmul(x, w)");

  command("tune p.yaml --input x=x.csv --pin far/away/p.yaml");
  std::filesystem::remove(folder.path() / "lib/scale.yaml");
  const nlohmann::json pinned = command("run far/away/p.yaml");
  CHECK(pinned["outputs"]["y"]["value"] == 346);
  for (const nlohmann::json& step : pinned["steps"]) CHECK(step["reason"] == "named");
}

TEST_CASE("the graph has the edges of both paths of an if, and no others") {
  const Scratch folder;
  folder.write("p.yaml", R"(
inputs: {x: {shape: [3, 3], fill: 1}, s: 1}
steps:
  - {op: transpose, in: x, out: x}
  - {if: s > 0, steps: [{op: transpose, in: x, out: x}], else: [{op: transpose, in: x, out: x}]}
  - {if: s < 2, steps: [{op: transpose, in: x, out: x}]}
  - {op: transpose, in: x, out: x}
outputs: [x]
)");
  const Finished done = folder.shell(
      "KERNELPIPE_CACHE_DIR=cache kernelpipe bench p.yaml --device cpu --json --html p.html");
  const nlohmann::json steps = nlohmann::json::parse(done.out).at("steps");
  const std::set<int> sources[] = {{}, {0}, {0}, {1, 2}, {1, 2, 3}};
  for (std::size_t i = 0; i < std::size(sources); ++i)
    CHECK(steps.at(i)["inputs"][0]["from_steps"].get<std::set<int>>() == sources[i]);
  CHECK_CONTAINS(folder.read("p.html"), "if s &lt; 2: x = transpose(x)");
}

TEST_CASE("the examples of the first release still pass as they were written") {
  const Scratch folder;
  std::filesystem::copy("tests/sdk/frozen_1_0/pipelines", folder.path());
  std::filesystem::copy("pipelines/data", folder.path() / "data");
  const Finished done = folder.shell("kernelpipe test *.yaml --device cpu --impl cpu");
  INFO(done.out << done.err);
  CHECK(done.status == 0);
  CHECK_CONTAINS(done.out, " 0 failed, 0 skipped");
}
