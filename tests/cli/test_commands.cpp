#include <chrono>
#include <nlohmann/json.hpp>

#include "support/scratch.hpp"
#include "support/steps.hpp"

using namespace kp::test;
using Json = nlohmann::json;

namespace {

const std::string squares = R"(
description: <script>alert(1)</script>
params: {n: 10}
inputs: {a: {shape: [$n], fill: 2}}
steps: [{op: dot, in: [a, a], out: y, name: '"<b>&'}]
outputs: {y: [print, y.csv], a: a.npy}
)";

struct Project : Scratch {
  explicit Project(const std::string& yaml = squares) { write("p.yaml", yaml); }

  Finished kernelpipe(const std::string& words, const std::string& before = "") const {
    return shell("export KERNELPIPE_CACHE_DIR=cache; " + before + " kernelpipe " + words +
                 " --device cpu");
  }
  Json json(const std::string& words) const {
    return Json::parse(kernelpipe(words + " --json").out);
  }
};

}  // namespace

TEST_CASE("run prints one JSON document, with or without an error") {
  const Project project;
  const Json report = project.json("run --set n=3 p.yaml --output-dir out");
  CHECK(report["device"] == "cpu");
  CHECK(report["steps"][0]["impl"] == "cpu");
  CHECK(report["outputs"]["y"]["value"] == 12);
  CHECK(report["outputs"]["a"]["shape"] == Json::array({3}));
  CHECK(project.has("out/a.npy"));
  CHECK(project.json("run p.yaml --set n=-1")["error"]["line"] == 4);
}

TEST_CASE("exit statuses tell a failed check from bad input from a failed machine") {
  const Project project(squares + "expect: {y: {value: 40}}");
  CHECK(project.kernelpipe("run p.yaml --set n=9").status == 1);
  CHECK(project.has("a.npy"));
  CHECK(project.kernelpipe("run p.yaml").status == 0);
  for (const char* words :
       {"run", "run absent.yaml", "rnu p.yaml", "run p.yaml --frobnicate", "check p.yaml ."}) {
    CAPTURE(words);
    CHECK(project.kernelpipe(words).status == 2);
  }
  const Finished no_gpu = project.shell("kernelpipe run p.yaml --device cuda:99");
  CHECK(no_gpu.status == 3);
  CHECK_CONTAINS(no_gpu.err, "no CUDA device");
  CHECK(project.shell("kernelpipe run p.yaml > /dev/full").status == 3);
}

TEST_CASE("a write that fails leaves the earlier outputs as they were") {
  const Project project;
  project.write("a.npy", "earlier");
  const Finished done = project.kernelpipe("run p.yaml --set n=100000", "ulimit -f 8;");
  CHECK(done.status == 3);
  CHECK_CONTAINS(done.err, "a.npy");
  CHECK(project.read("a.npy") == "earlier");
  CHECK(project.shell("ls -A").out == "a.npy\np.yaml\n");
}

TEST_CASE("Ctrl-C stops a long loop and leaves no output") {
  const Project project(
      "inputs: {a: 1}\nsteps: [{repeat: 10^15, steps: [{op: dot, in: [a, a], out: a}]}]\noutputs: "
      "{a: a.npy}");
  const Finished done = project.kernelpipe("run p.yaml", "timeout --preserve-status -s INT 1");
  CHECK(done.status == 130);
  CHECK_CONTAINS(done.err, "interrupted");
  CHECK(project.shell("ls -A").out == "p.yaml\n");
}

TEST_CASE("a trace holds a span for each launch") {
  const Project project(
      "inputs: {a: 1}\nsteps: [{repeat: 3, steps: [{op: dot, in: [a, a], out: a}]}]");
  REQUIRE(project.kernelpipe("run p.yaml --trace t.json").status == 0);
  const Json events = Json::parse(project.read("t.json"))["traceEvents"];
  CHECK(std::ranges::count_if(
            events, [](const Json& event) { return event["name"] == "a = dot(a, a) cpu"; }) == 3);
}

TEST_CASE("bench sweeps, and its page keeps the user's text as text") {
  const Project project;
  const Json report = project.json("bench p.yaml --sweep n=10,2^12 --html r.html");
  CHECK(report["sweep"]["points"][0]["steps"][0]["flops"] == 20);
  CHECK(report["steps"][0]["results"].size() == 2);
  CHECK(report["steps"][0]["results"][0]["correct"] == true);
  CHECK(report["total_ms"] > 0);
  const std::string page = project.read("r.html");
  CHECK_CONTAINS(page, "&quot;&lt;b&gt;&amp;: y = dot(a, a)");
  CHECK(page.find("<script") == std::string::npos);
  CHECK(page.find("nan") == std::string::npos);
  CHECK_FALSE(project.has("a.npy"));
}

TEST_CASE("bench --sustain keeps the device busy, and gives the time of one run") {
  const Project project;
  const auto start = std::chrono::steady_clock::now();
  const Json report = project.json("bench p.yaml --set n=2^16 --impl cpu --sustain 1");
  CHECK(std::chrono::steady_clock::now() - start > std::chrono::seconds(2));
  for (const double sustained : {report["steps"][0]["results"][0].value("sustained_ms", 0.0),
                                 report.value("total_sustained_ms", 0.0)}) {
    CHECK(sustained > 0);
    CHECK(sustained < 100);
  }
  CHECK(project.kernelpipe("bench p.yaml --sustain 0").status == 2);
}

TEST_CASE("bench fails against a faster baseline only") {
  const Project project;
  const std::string bench = "bench p.yaml --set n=2^21 --impl cpu";
  Json baseline = project.json(bench);
  const auto status_against = [&](double milliseconds) {
    baseline["total_ms"] = baseline["steps"][0]["results"][0]["ms"] = milliseconds;
    project.write("old.json", baseline.dump());
    return project.kernelpipe(bench + " --baseline old.json").status;
  };
  CHECK(status_against(1e6) == 0);
  CHECK(status_against(1e-6) == 1);
  CHECK(project.kernelpipe("bench p.yaml --baseline old.json").status == 2);
  CHECK(project.kernelpipe(bench + " --baseline p.yaml").status == 2);
}

TEST_CASE("tuning records are used, and can do no harm") {
  const Project project;
  const auto reason = [&](const std::string& words = "") {
    return project.json("check p.yaml " + words)["pipelines"][0]["steps"][0]["reason"]
        .get<std::string>();
  };
  const std::string tune = "KERNELPIPE_CACHE_DIR=cache kernelpipe tune p.yaml --device cpu";
  CHECK(project.shell(tune + " & " + tune + " && wait $!").status == 0);
  CHECK_CONTAINS(reason(), "tune recorded");
  CHECK(reason("--set n=11") == "highest priority");

  const std::string damage = GENERATE("sed -i 's/\"version\": 1/\"version\": 2/'", "truncate -s 40",
                                      "sed -i 's/\"impl\": \"/&x/'");
  project.shell(damage + " cache/tuning/*");
  CHECK(reason() == "highest priority");

  const Finished homeless =
      project.kernelpipe("tune p.yaml", "KERNELPIPE_CACHE_DIR=/dev/null/cache");
  CHECK(homeless.status == 0);
  CHECK_CONTAINS(homeless.err, "not remembered");
}

TEST_CASE("a pinned pipeline runs from another folder, with its choices named") {
  const Project project(R"(
params: {passes: 1}
inputs: {a: a.csv}
steps: [{repeat: $passes, count: t, steps: [{op: dot, in: [a, a], out: y}]}]
expect: {y: {file: y.csv}, t: {value: 2}}
)");
  project.write("a.csv", "3\n4\n");
  project.write("y.csv", "25\n");
  REQUIRE(project.kernelpipe("tune p.yaml --set passes=2 --pin pinned/p.yaml").status == 0);
  const Json report = project.json("run pinned/p.yaml");
  CHECK(report["steps"][0]["reason"] == "named");
  CHECK(report["failures"] == Json::array());
}

TEST_CASE("the schema takes every example and refuses mistakes") {
  const Project project;
  const std::string source = std::filesystem::current_path();
  std::string python;
  for (const std::string candidate : {"python3", "/usr/bin/python3"}) {
    if (python.empty() && project.shell(candidate + " -c 'import jsonschema, yaml'").status == 0)
      python = candidate;
  }
  if (python.empty()) SKIP("no Python with jsonschema and PyYAML");
  project.write("key.yaml", "steps: [{op: Stencil, in: a, out: b, boundry: wrap}]");
  project.write("choice.yaml",
                "steps: [{repeat: 2, steps: [{op: stencil, in: a, out: b, boundary: warp}]}]");
  const Finished done = project.shell("kernelpipe schema > s.json && " + python + " '" + source +
                                      "/tests/cli/validate.py' s.json '" + source +
                                      "'/pipelines/*.yaml *.yaml | cut -d: -f1");
  CHECK(done.err.empty());
  CHECK(done.out == "choice.yaml\nkey.yaml\n");
}
