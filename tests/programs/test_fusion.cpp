// Which steps are fused, and that fusing them changes no result.
#include <algorithm>

#include "base/text.hpp"
#include "execute/prepared_step.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

using host::Compute;
using host::Plan;

std::string conjugate_gradient(int n, const std::string& loop) {
  return "params: {n: " + std::to_string(n) + R"(}
inputs:
  r: {shape: [$n, $n + 2], dtype: float64, random: uniform}
  y: {like: r, fill: 0}
steps:
  - assign: {p: r}
  - {op: dot, in: [r, r], out: rr}
  - {)" + loop +
         R"(, steps: [
      {op: stencil, in: p, out: ap, weights: [[0, -1, 0], [-1, 4, -1], [0, -1, 0]]},
      {op: dot, in: [p, ap], out: pap},
      {op: map, in: [rr, pap], out: alpha, expr: rr / pap},
      {op: map, in: [r, ap, alpha], out: r, expr: r - alpha * ap},
      {op: dot, in: [r, r], out: next},
      {op: map, in: [y, p, alpha], out: y, expr: y + alpha * p},
      {op: map, in: [r, p, rr, next], out: p, expr: r + next / rr * p},
      {assign: {rr: next}}]}
outputs: {y: print}
)";
}

// With an odd size, and an input that lags a pass behind.
const std::string wave = R"(
inputs:
  u: {shape: [67, 131], random: uniform, high: 8}
  old: {like: u, fill: 0}
steps:
  - {op: map, in: u, out: u, expr: floor(u)}
  - repeat: 203
    steps:
      - {op: stencil, in: u, out: pull, weights: [[0, 1, 0], [1, -4, 1], [0, 1, 0]], boundary: wrap}
      - {op: map, in: [u, old, pull], out: new, expr: (2 * u - old + pull) % 7}
      - assign: {old: u, u: new}
outputs: {u: print, old: print}
)";

host::PlanOptions on_gpu() { return {.device = host::describe_nominal_gpu(), .use_tuning = false}; }

/// Each kernel as the names that it makes, with those that it stores after the arrow.
std::string kernels_of(const Plan& plan) {
  std::vector<std::string> kernels;
  for (const Compute* step : computes_in(plan.actions)) {
    std::string text;
    for (const std::string& member : member_labels(step->task))
      text += member.substr(0, member.find(' ') + 1);
    text += "->";
    for (const host::ValueId output : step->outputs) text += " " + plan.values[output].type.name;
    kernels.push_back(text);
  }
  return host::joined(kernels, "; ");
}

void check_against_unfused(const std::string& yaml, const std::string& device_name,
                           double tolerance) {
  const Ran fused = run_pipeline(yaml, device_name);
  for (const auto& [name, wanted] : run_pipeline(yaml, "cpu", {.fuse = false}).results) {
    CAPTURE(name);
    CHECK(largest_difference(fused.results.at(name), wanted) <=
          tolerance * largest_magnitude(wanted));
  }
}

std::string chain(const std::string& first, const std::string& outputs = "total: print") {
  return R"(
inputs: {x: {shape: [300, 7], dtype: float64, random: normal}}
steps:
  - {)" + first +
         R"(, in: x, out: a}
  - {op: map, in: [a, x], out: b, expr: a + x}
  - {op: reduce, in: b, out: total}
outputs: {)" +
         outputs + "}\n";
}

}  // namespace

TEST_CASE("a chain becomes one kernel that stores only what is read") {
  const std::string square = "op: map, expr: x * x";
  CHECK(kernels_of(plan_from(chain(square))) == "a b total -> total");
  CHECK(kernels_of(plan_from(chain(square, "total: print, a: print"))) == "a b total -> a total");
  CHECK(kernels_of(plan_from(chain(square), {.fuse = false})) == "-> a; -> b; -> total");
  CHECK(kernels_of(plan_from(chain(square + ", impl: cpu"))) == "-> a; b total -> total");
  CHECK(kernels_of(plan_from(chain("op: stencil, radius: 1, iterations: 2"))) ==
        "-> a; b total -> total");
}

TEST_CASE("an intermediate that is never stored is still rounded to its dtype") {
  const std::string yaml = chain(
      "op: map, expr: x * 100, dtype: " + std::string(GENERATE("bfloat16", "int32")), "b: print");
  CHECK(kernels_of(plan_from(yaml)) == "a b total -> b total");
  check_against_unfused(yaml, "cpu", 0);
}

TEST_CASE("a pass of conjugate gradient is two kernels and eight trips over memory") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const Plan plan = plan_from(conjugate_gradient(4096, "repeat: 200"), on_gpu());
  INFO(kernels_of(plan));
  const std::vector<const Compute*> body = computes_in(loops_in(plan.actions).at(0)->body);
  CHECK(body.size() == 2);
  double bytes = 0;
  for (const Compute* kernel : body) bytes += cost_of(kernel->task).bytes;
  CHECK(std::round(bytes / (4096 * 4098 * sizeof(double))) == 8);
  CHECK_NOTHROW(host::PreparedStep(body[1]->task, body[1]->offer, host::describe_nominal_gpu(75)));
}

TEST_CASE("fused solvers agree with unfused ones on the CPU") {
  check_against_unfused(conjugate_gradient(37, "repeat: 25"), "cpu", 1e-10);
  check_against_unfused(conjugate_gradient(9, "repeat: 200, while: rr > 1e-20"), "cpu", 1e-9);
}

TEST_CASE("a small fused solver agrees with its steps", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_against_unfused(conjugate_gradient(37, "repeat: 6"), "cuda", 1e-10);
}

TEST_CASE("fused solvers agree with unfused ones on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_against_unfused(conjugate_gradient(300, "repeat: 25"), "cuda", 1e-10);
  check_against_unfused(conjugate_gradient(1500, "repeat: 7"), "cuda", 1e-10);
  check_against_unfused(conjugate_gradient(9, "repeat: 200, while: rr > 1e-20"), "cuda", 1e-9);
  check_against_unfused(wave, "cuda", 0);
}

TEST_CASE("an outsider's operation takes part") {
  const Scratch scratch;
  const std::string flags = " p.yaml --device cpu --plugin-path '" +
                            (build_folder() / "tests/fusion_plugins").string() + "'";
  const auto check = [&](const std::string& step) {
    scratch.write("p.yaml", chain(step, "b: b.npy"));
    return scratch.shell("kernelpipe check" + flags);
  };
  CHECK_CONTAINS(check("op: leaky, slope: 0.1").out, "| a = leaky(x)");
  const Finished both = scratch.shell("kernelpipe run" + flags +
                                      " && mv b.npy fused.npy && kernelpipe run --no-fuse" + flags +
                                      " && cmp b.npy fused.npy");
  INFO(both.out << both.err);
  CHECK(both.status == 0);

  // A description that is no expression leaves the step to its own implementation.
  const Finished unreadable = check("op: leaky, claims: 'x +'");
  CHECK(unreadable.status == 0);
  CHECK(unreadable.out.find("| a = leaky(x)") == std::string::npos);
  CHECK_CONTAINS(check("op: leaky, claims: no names").err, "a name for each input");
}

}  // namespace kp::test
