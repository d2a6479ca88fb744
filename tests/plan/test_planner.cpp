#include <random>

#include "plan/arena.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"

using namespace kp::test;
using kp::host::Plan;
using kp::host::PlanOptions;

namespace {

constexpr std::size_t grid_bytes = std::size_t{4} << 20U;
const std::string grid =
    "inputs: {u: {shape: [1024, 1024], fill: 1}}\noutputs: {u: print}\nsteps:\n";
const std::string blur = "{op: stencil, in: u, out: u, radius: 1, impl: reference}";

std::string chosen(const std::string& step_keys, PlanOptions options,
                   std::string* notes = nullptr) {
  if (notes != nullptr) options.notes = [=](const std::string& note) { *notes += note + "\n"; };
  const Plan plan = plan_from(grid + "- {op: dot, in: [u, u], out: y, " + step_keys + "}", options);
  return computes_in(plan.actions).at(0)->offer.label();
}

}  // namespace

TEST_CASE("buffers that live together never overlap") {
  std::mt19937 random(GENERATE(1, 2, 3));
  std::vector<kp::host::Tenancy> buffers(300);
  for (auto& buffer : buffers) {
    buffer = {random() % 5000, random() % 400};
    buffer.last = buffer.first + random() % 150;
  }
  const std::size_t size = lay_out(buffers);
  int faults = 0;
  for (const auto& a : buffers) {
    faults += a.offset % kp::host::alignment != 0 || a.offset + a.bytes > size;
    for (const auto& b : buffers) {
      const bool same_time = a.first <= b.last && b.first <= a.last;
      faults +=
          &a != &b && same_time && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
    }
  }
  CHECK(faults == 0);
}

TEST_CASE("memory is the live tensors, however long the chain or the loop") {
  std::string chain = grid;
  for (int i = 0; i < 50; ++i) chain += "- " + blur + "\n";
  const Plan once = plan_from(grid + "- " + blur);
  CHECK(once.arena_bytes == 2 * grid_bytes + computes_in(once.actions)[0]->offer.workspace_bytes);
  CHECK(plan_from(chain).arena_bytes == once.arena_bytes);
  const Plan loop = plan_from(grid + "- {repeat: 10^15, steps: [" + blur + "]}");
  CHECK(loop.arena_bytes <= once.arena_bytes + kp::host::alignment);
}

TEST_CASE("assign rotates buffers and copies nothing") {
  const Plan plan = plan_from(grid + R"(
- assign: {old: u}
- repeat: 9
  steps:
    - {op: stencil, in: [u, old], out: new, radius: 1, impl: reference}
    - assign: {old: u, u: new}
)");
  const kp::host::Loop& loop = *loops_in(plan.actions).at(0);
  CHECK(loop.period() == 3);
  for (const kp::host::Action& action : loop.body) {
    if (const auto* copy = std::get_if<kp::host::Copy>(&action)) {
      CHECK(plan.values[copy->from].buffer == plan.values[copy->to].buffer);
    }
  }
}

TEST_CASE("implementations are replaced only as documented") {
  std::string notes;
  CHECK(chosen("", {}) == "cpu");
  CHECK(chosen("impl: TUNED", {}, &notes) == "cpu");
  CHECK_CONTAINS(notes, "give way");
  CHECK(chosen("impl: cpu", {.impl = "reference"}) == "reference");
  CHECK(chosen("impl: reference", {.impl = "cpu"}) == "reference");
  CHECK_CONTAINS(error_from([] { chosen("", {.impl = "sharde"}); }), "did you mean 'shared'?");

  const PlanOptions emulator{.device = kp::host::describe_emulator()};
  CHECK(chosen("", emulator) == "shared");
  CHECK_CONTAINS(error_from([&] { chosen("impl: tuned", emulator); }), "cannot run on emulator");
}

TEST_CASE("--impl warns when it makes equals compare like with like") {
  std::string notes;
  plan_from(R"(
inputs: {a: {shape: [9], fill: 1}}
steps: [{op: dot, in: [a, a], out: x, impl: naive}, {op: dot, in: [a, a], out: y, impl: shared}]
expect: {x: {equals: y}}
)",
            {.impl = "cpu", .notes = [&](const std::string& note) { notes += note; }});
  CHECK_CONTAINS(notes, "compares cpu with itself");
}

TEST_CASE("plans for a GPU need none") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const PlanOptions gpu{.device = kp::host::describe_nominal_gpu()};
  CHECK(chosen("", gpu) == "tuned");
  CHECK(chosen("impl: tuned, config: waves=4", gpu) == "tuned[waves=4]");
  const Plan plan = plan_from(grid + "- {repeat: 2, steps: [" + blur + "]}", gpu);
  CHECK_CONTAINS(loops_in(plan.actions).at(0)->host_reason,
                 "reference of stencil cannot be captured");
}

TEST_CASE("a plan that is short of memory gives up its workspace, and says so") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const std::string product = grid + "- {op: matmul, in: [u, u], out: u, impl: tuned}";
  std::string notes;
  PlanOptions gpu{.device = kp::host::describe_nominal_gpu(),
                  .notes = [&](const std::string& note) { notes += note; }};
  CHECK(plan_from(product, gpu).arena_bytes > 3 * grid_bytes);
  gpu.device.free_bytes = gpu.device.memory_bytes = 2 * grid_bytes;
  CHECK(plan_from(product, gpu).arena_bytes == 2 * grid_bytes);
  CHECK_CONTAINS(notes, "memory is short");
}

TEST_CASE("auto keeps a while loop on the GPU, whichever kernel is fastest") {
  if (!built_with_cuda()) SKIP("built without CUDA");
  const auto plan_with = [](const std::string& keys) {
    return plan_from(
        "inputs: {a: {shape: [1024, 1024], fill: 1}, e: 1}\noutputs: {a: print}\n"
        "steps: [{repeat: 9, " +
            keys + "steps: [{op: matmul, in: [a, a], out: a, precision: strict}]}]",
        {.device = kp::host::describe_nominal_gpu(), .use_tuning = false});
  };
  const Plan tested = plan_with("while: e > 0, ");
  CHECK(loops_in(tested.actions).at(0)->host_reason.empty());
  CHECK(computes_in(tested.actions).at(0)->offer.label() == "tuned");
  const Plan counted = plan_with("");
  CHECK(computes_in(counted.actions).at(0)->offer.label() == "cublas");
}
