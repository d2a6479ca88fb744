// The cost models, as `check --json` reports them.
#include <kernelpipe/machine.hpp>
#include <nlohmann/json.hpp>

#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {

TEST_CASE("a GPU takes the row of its architecture, or of the one before") {
  for (const auto& [capability, row] : {std::pair{75, 75}, {87, 86}, {90, 90}, {121, 120}}) {
    kp_device device{};
    device.compute_capability = capability;
    CHECK(machine_of(device).compute_capability == row);
  }
}

TEST_CASE("steps that only move memory are predicted at about its bandwidth") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const Scratch scratch;
  scratch.write("p.yaml", R"(
inputs: {a: {shape: [8192, 8192], fill: 1}, v: {shape: [8192], fill: 1}}
steps:
  - {op: reduce, in: a, out: x, axis: 1, impl: tuned}
  - {op: matmul, in: [a, v], out: y, impl: tuned}
  - {op: stencil, in: a, out: z, weights: [[1, 2, 1]], impl: tuned}
  - {op: matmul, in: [a, v], out: w, impl: naive}
)");
  const Finished run = scratch.shell("kernelpipe check p.yaml --device cuda --json");
  const auto steps = nlohmann::json::parse(run.out)["pipelines"][0]["steps"];
  for (const auto& [step, trips] : {std::pair{0, 1}, {1, 1}, {2, 2}}) {
    const double gb_per_s =
        trips * 4.0 * 8192 * 8192 / steps[step]["predicted_ms"].get<double>() / 1e6;
    CHECK(gb_per_s > 100);
    CHECK(gb_per_s < 10'000);
  }
  CHECK(steps[3]["predicted_ms"].is_null());
}

}  // namespace kp::test
