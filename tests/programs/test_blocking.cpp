// Temporal blocking: which loops get it, what `check` says, and how the rest of the host sees it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "execute/prepared_step.hpp"
#include "same_bits.hpp"
#include "support/scratch.hpp"

namespace kp::test {
namespace {

const host::PlanOptions for_a_gpu{.device = host::describe_nominal_gpu(), .use_tuning = false};

std::string diffusion(const std::string& shape, const std::string& loop,
                      const std::string& more = "") {
  return fmt::format(R"(
inputs: {{u: {{shape: {}, random: uniform}}}}
steps:
  - {{{}, steps: [
      {{op: map, out: u, expr: 'u + 0.2 * (shift(u, 1, 0) + shift(u, -1, 0) + shift(u, 0, 1) - 3 * u)'}},
      {}]}}
outputs: {{u: print}}
)",
                     shape, loop, more);
}

const std::string red_black = R"(
inputs:
  u: {shape: [$n, $n], dtype: float64, random: uniform}
  f: {like: u, random: uniform}
steps:
  - for: {colour: [0, 1, 0, 1]}
    steps:
      - op: map
        out: u
        expr: >
          where((index(0) + index(1)) % 2 == $colour,
                (f + shift(u, -1, 0) + shift(u, 1, 0) + shift(u, 0, -1) + shift(u, 0, 1)) / 4, u)
  - {op: map, out: r, expr: 'f + shift(u, -1, 0) + shift(u, 1, 0) - 2 * u'}
outputs: {u: print, r: print}
)";

std::string wide_star(const std::string& shape, const std::string& impl) {
  std::string sum = "u";
  for (const int by : {-4, -3, -2, -1, 1, 2, 3, 4})
    sum += fmt::format(" + shift(u, {0}, 0, 0) - shift(u, 0, {0}, 0) * shift(u, 0, 0, {0})", by);
  return fmt::format(
      "inputs: {{u: {{shape: {}, random: uniform}}}}\n"
      "steps: [{{op: map, out: v, impl: {}, cval: 2, expr: '{}'}}]\noutputs: {{v: print}}\n",
      shape, impl, sum);
}

const host::Loop& last_loop(const host::Plan& plan) { return *loops_in(plan.actions).back(); }

// The marching kernel has a division of its own.
void check_division(const std::string& device_name) {
  const std::string dtype = GENERATE("float32", "float64");
  const std::string tiny = dtype == "float32" ? "1e-45" : "5e-324";
  const Ran ran = run_pipeline(fmt::format(R"(
inputs:
  a: {{values: [0, -0.0, 0, 0, 0, 0, 3, 0], dtype: {0}}}
  b: {{values: [2, 3, -1e30, {1}, .inf, 0, 4, .nan], dtype: {0}}}
steps: [{{op: map, out: q, impl: march, expr: a / b}}]
outputs: {{q: print}}
)",
                                           dtype, tiny),
                               device_name);
  CHECK(fmt::format("{}", values_of(ran.results.at("q"))).starts_with("[0, -0, -0, 0, 0, "));
  const std::vector<double> values = values_of(ran.results.at("q"));
  CHECK(std::isnan(values[5]));
  CHECK(values[6] == 0.75);
  CHECK(std::isnan(values[7]));
}

}  // namespace

TEST_CASE("the gallery's loops of local steps make several passes a trip") {
  const auto [file, sizes] = GENERATE(table<std::string, std::vector<std::string>>({
      {"wave", {"n=4096"}},
      {"gray-scott", {"n=4096"}},
      {"life", {"gliders=500"}},
      {"polybench-fdtd-2d", {"nx=4000", "ny=4100"}},
  }));
  CAPTURE(file);
  const host::Plan plan = make_plan(
      host::load_pipeline("pipelines/" + file + ".yaml", {.params = sizes}), registry(), for_a_gpu);
  CHECK(last_loop(plan).why_not_blocked.empty());
  CHECK(passes_a_trip(last_loop(plan)) >= 3);
}

TEST_CASE("a loop that is not blocked names what is in the way") {
  const auto why = [](const std::string& loop, const std::string& more) {
    return last_loop(plan_from(diffusion("[4096, 4096]", loop, more), for_a_gpu)).why_not_blocked;
  };
  CHECK_CONTAINS(why("repeat: 50", "{op: reduce, in: u, out: s}, {op: map, out: u, expr: u / s}"),
                 "s = reduce(u) on line 6: it is a reduction");
  CHECK_CONTAINS(why("repeat: 50", "{op: matmul, in: [u, u], out: u}"), "matmul(u, u) on line 6");
  CHECK_CONTAINS(why("repeat: 50", "{op: map, out: u, expr: 'shift(u, 100, 0)'}"), "cells away");
  CHECK_CONTAINS(why("repeat: 50", "{op: map, out: u, expr: 'at(u, u, index(1))'}"),
                 "computed indices");
  CHECK_CONTAINS(why("repeat: 50", "{op: map, out: u, expr: u, impl: tuned}"), "names its impl");
  CHECK_CONTAINS(why("repeat: 50, count: t, while: t < 9", ""), "`while`");
}

TEST_CASE("check says how many passes a trip makes") {
  const Scratch folder;
  folder.write("p.yaml", diffusion("[4096, 4096]", "repeat: 1001"));
  CHECK_CONTAINS(folder.shell("kernelpipe check p.yaml --device cpu").out, " passes a trip");
  const auto plan = nlohmann::json::parse(
      folder.shell("kernelpipe check p.yaml --device cpu --json").out)["pipelines"][0];
  REQUIRE(plan["loops"].size() == 1);
  CHECK(plan["loops"][0]["repeat"] == 1001);
  CHECK(plan["loops"][0]["passes_a_trip"] > 1);
  for (const auto& step : plan["steps"]) CHECK(step["loop"] == 0);
}

TEST_CASE("a blocked loop takes one more copy of what it carries, however long it is") {
  const std::size_t field = std::size_t{4096} * 4096 * sizeof(float);
  for (const char* loop : {"repeat: 7", "repeat: 1000003"})
    CHECK(plan_from(diffusion("[4096, 4096]", loop), for_a_gpu).arena_bytes < 2 * field + 4096);
}

TEST_CASE("a long blocked loop reports its progress") {
  std::vector<Int64> reported;
  run_pipeline(diffusion("[9, 11]", "repeat: 1001"), "cpu", {.always_block = true},
               {.progress = [&](const host::Loop&, Int64 passes) { reported.push_back(passes); }});
  CHECK(reported == std::vector<Int64>{521, 761, 1001});
}

TEST_CASE("a blocked loop inside another keeps its count and its rows") {
  const std::string yaml = R"(
inputs: {u: {shape: [37, 53], random: uniform}}
steps:
  - repeat: 3
    count: frame
    collect: {traces: trace}
    steps:
      - repeat: 503
        count: t
        collect: {trace: heard}
        steps:
          - {op: map, out: u, expr: 'abs(1 - 0.9 * (u + shift(u, 1, -1))) + (t + frame) % 2 / 64'}
          - {op: map, out: heard, shape: [], expr: 'at(u, 5, 7)'}
outputs: {u: print, traces: print}
)";
  require_same_bits(yaml, "cpu");
  REQUIRE_GPU();
  require_same_bits(yaml, "cuda");
}

TEST_CASE("--verify replays a blocked loop pass by pass") {
  const std::string yaml = diffusion("[41, 67]", "repeat: 9, count: t, collect: {all: u}",
                                     "{op: map, out: u, expr: u + t}");
  const host::Plan plan = plan_from(yaml, {.always_block = true});
  REQUIRE(last_loop(plan).stride == 9);
  const host::RunReport report = run_checked(plan, device("cpu"), {.verify = true});
  CHECK(report.failures.empty());
  const host::Verified& verified = report.verified.at(computes_in(plan.actions).front());
  CHECK(verified.launches == 1);
  CHECK(verified.error == 0);
}

TEST_CASE("tune admits every depth of a blocked loop, and the run takes its winner") {
  const Scratch folder;
  folder.write("p.yaml", diffusion("[500, 701]", "repeat: 8"));
  const auto json = [&](const std::string& command) {
    return nlohmann::json::parse(folder
                                     .shell("KERNELPIPE_CACHE_DIR=cache kernelpipe " + command +
                                            " p.yaml --device cpu --json")
                                     .out);
  };
  const auto results = json("tune")["steps"][0]["results"];
  CHECK(results.size() >= 3);
  for (const auto& result : results) CHECK(result["admitted"] == true);
  CHECK_CONTAINS(json("run")["steps"][0]["reason"].get<std::string>(), "tune");
}

TEST_CASE("sweeps that read each other's neighbours are one kernel", "[emulator]") {
  const host::Plan plan = plan_from("params: {n: 4095}" + red_black, for_a_gpu);
  REQUIRE(computes_in(plan.actions).size() == 1);
  CHECK(computes_in(plan.actions)[0]->offer.label() == "march");
  require_same_bits("params: {n: 301}" + red_black, "emulator:jit");
}

TEST_CASE("a wide star in three dimensions is marched", "[emulator]") {
  const host::Plan plan = plan_from(wide_star("[400, 400, 400]", "auto"), for_a_gpu);
  CHECK(computes_in(plan.actions)[0]->offer.label() == "march");
  require_same_bits(wide_star("[11, 37, 70]", "march"), "emulator:jit");
}

TEST_CASE("marched division treats zeros as IEEE does, on the emulator", "[emulator]") {
  check_division("emulator:jit");
}

TEST_CASE("marched division treats zeros as IEEE does, on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_division("cuda");
}

TEST_CASE("blocked loops fit Turing's shared memory, and compile for it") {
  if (!host::built_with_cuda()) SKIP("built without CUDA");
  host::PlanOptions turing = for_a_gpu;
  turing.device.compute_capability = 75;
  turing.device.shared_bytes_per_block = turing.device.shared_bytes_per_multiprocessor = 64 << 10;
  for (const std::string& yaml :
       {diffusion("[4095, 4097]", "repeat: 48"), wide_star("[400, 400, 400]", "march")}) {
    const host::Plan plan = plan_from(yaml, turing);
    const host::Compute& step = *computes_in(plan.actions)[0];
    CHECK(step.offer.label() == "march");
    CHECK_NOTHROW(host::PreparedStep(step.task, step.offer, turing.device));
  }
}

}  // namespace kp::test
