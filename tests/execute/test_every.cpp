// `every`, against the same passes written as plain C++.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <random>

#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

using Cells = std::vector<double>;

/// A wave on a ring, in whole numbers, that the `every` steps disturb and look at.
struct Periodic {
  Int64 passes;
  std::array<Int64, 2> periods;  ///< 0 for none
  int place;                     ///< of the `every` steps: before, between or after the others
  bool tested;
  bool collects;

  static constexpr Int64 cells = 67;

  std::string yaml() const {
    std::vector<std::string> steps{
        "{op: map, out: new, expr: '(shift(u, 1) + 2 * u + old + t) % 1009', boundary: wrap}",
        "{assign: {old: u, u: new}}"};
    std::string every;
    if (periods[0] > 0)
      every += fmt::format("{{every: {}, steps: [{{op: map, out: u, expr: (u + 3 * t) % 1009}}]}}",
                           periods[0]);
    if (periods[1] > 0) {
      every += fmt::format(
          "{}{{every: {}, steps: [{{op: reduce, out: sum, expr: u + old}}, {{save: [sum, t]}}]}}",
          every.empty() ? "" : ", ", periods[1]);
    }
    steps.insert(steps.begin() + place, every);
    if (collects) steps.emplace_back("{op: map, out: probe, expr: 'at(u, 5)'}");
    return fmt::format(R"(
steps:
  - {{op: map, out: u, shape: [{}], expr: index(0), dtype: i64}}
  - {{op: map, out: old, expr: u * u}}
  - {{repeat: {}, count: t, {}{}steps: [{}]}}
outputs: [u, old, t{}{}])",
                       cells, tested ? passes + 5 : passes,
                       tested ? fmt::format("while: t < {}, ", passes) : "",
                       collects ? "collect: {probes: probe}, " : "", fmt::join(steps, ", "),
                       collects ? ", probes" : "", looks() ? ", sum" : "");
  }

  bool looks() const { return periods[1] > 0 && periods[1] <= passes; }

  /// The outputs, and under "saved" what is printed.
  std::map<std::string, Cells> by_hand() const {
    std::map<std::string, Cells> named{{"u", Cells(cells)}, {"old", Cells(cells)}, {"saved", {}}};
    Cells& u = named["u"];
    Cells& old = named["old"];
    for (Int64 i = 0; i < cells; ++i) old[i] = (u[i] = i) * i;
    for (Int64 t = 0; t < passes; ++t) {
      const auto is_due = [&](Int64 period) { return period > 0 && (t + 1) % period == 0; };
      const auto every = [&] {
        for (double& cell : u) cell = is_due(periods[0]) ? std::fmod(cell + 3 * t, 1009) : cell;
        if (!is_due(periods[1])) return;
        named["sum"] = {std::reduce(u.begin(), u.end()) + std::reduce(old.begin(), old.end())};
        named["saved"].insert(named["saved"].end(), {named["sum"][0], static_cast<double>(t)});
      };
      if (place == 0) every();
      Cells next(cells);
      for (Int64 i = 0; i < cells; ++i)
        next[i] = std::fmod(u[(i + 1) % cells] + 2 * u[i] + old[i] + t, 1009);
      if (place == 1) every();
      old = std::exchange(u, next);
      if (place == 2) every();
      if (collects) named["probes"].push_back(u[5]);
    }
    named["t"] = {static_cast<double>(passes)};
    return named;
  }

  void check(const std::string& device_name, const host::PlanOptions& options) const {
    INFO(yaml());
    std::map<std::string, Cells> got{{"saved", {}}};
    const host::Saving saving{.print = [&](const std::string&, const Tensor& tensor) {
      got.at("saved").push_back(host::value_at(tensor, 0));
    }};
    const Ran ran = run_pipeline(yaml(), device_name, options, {.saving = saving});
    for (const auto& [name, tensor] : ran.results) got[name] = values_of(tensor);
    CHECK(got == by_hand());
  }
};

void check_random_periods(const std::string& device_name, int cases) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  const auto pick = [&](const std::vector<Int64>& choices) {
    return choices[random() % choices.size()];
  };
  for (int i = 0; i < cases; ++i) {
    const Periodic loop{pick({1, 7, 60, 601, 1500}),
                        {pick({0, 0, 3, 30, 500}), pick({1, 6, 10, 60, 250, 500})},
                        i % 3,
                        random() % 5 == 0,
                        random() % 3 == 0};
    loop.check(device_name, {.fuse = i % 8 != 7, .always_block = i % 2 == 0});
  }
}

}  // namespace

TEST_CASE("every runs in the right passes, and all steps see the right count") {
  check_random_periods("cpu", 60);
}

TEST_CASE("every runs in the right passes on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_random_periods("cuda", 30);
}

TEST_CASE("every keeps temporal blocking, and costs no memory") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const auto plan_with = [](const std::string& step) {
    return plan_from(R"(
inputs: {u: {shape: [4096, 4096], random: normal}, old: {like: u, fill: 0}}
outputs: [u]
steps:
  - repeat: 2500
    count: t
    steps:
      - {op: map, out: new, expr: '2 * u - old + 0.1 * (shift(u, 1, 0) + shift(u, 0, 1) - 2 * u) + sin(t)'}
      - assign: {old: u, u: new}
)" + step,
                     {.device = host::describe_nominal_gpu(), .use_tuning = false});
  };
  const host::Plan saving = plan_with("      - {every: 1000, steps: [{save: {u: u.npy}}]}");
  const host::Loop& loop = *loops_in(saving.actions).at(0);
  CHECK(loop.host_reason.empty());
  CHECK(passes_a_trip(loop) > 1);
  CHECK(saving.arena_bytes < 1.01 * plan_with("").arena_bytes);
}

TEST_CASE("every belongs to the nearest loop") {
  const Ran ran = run_pipeline(R"(
inputs: {n: 0}
define:
  tick: {inputs: {n: given}, steps: [{every: 4, steps: [{op: map, out: n, expr: n + 1000}]}], outputs: [n]}
steps:
  - repeat: 6
    steps:
      - repeat: 9
        steps:
          - {every: 2, steps: [{op: map, out: n, expr: n + 1}, {use: tick, in: n, out: n}]}
      - {if: n > 0, steps: [{every: 3, steps: [{op: map, out: n, expr: n + 100}]}]}
outputs: [n])");
  CHECK(values_of(ran.results.at("n")) == Cells{6 * (4 + 2000) + 200});
}

TEST_CASE("mistakes in every are named") {
  const auto error = [](const std::string& steps) {
    return error_from(
        [&] { run_pipeline("inputs: {x: 1}\noutputs: [y]\nsteps: [" + steps + "]"); });
  };
  const std::string body = ", steps: [{op: map, out: y, expr: x}]}";
  CHECK_CONTAINS(error("{every: 2" + body), "needs a loop around it");
  CHECK_CONTAINS(error("{repeat: 3, steps: [{every: 0" + body + "]}"), "at least 1");
  CHECK_CONTAINS(error("{repeat: 3, every: 2" + body), "a step of its own");
  CHECK_CONTAINS(error("{repeat: 3, steps: [{every: 4" + body + "]}"), "made no pass");
}

}  // namespace kp::test
