// The tuned implementation: a plan, and the kernels that it calls for.
#include <kernelpipe/prediction.hpp>

#include "launchers.hpp"
#include "slicing.hpp"

namespace matmul {
namespace {

Plan plan_for(const kp::Problem& problem) { return quickest_plan(problem).plan; }

kp::Support supports(const kp::Problem& problem) {
  const Plan plan = plan_for(problem);
  if (!plan.uses_tensor_cores()) return {.priority = 40};
  // Hopper's tensor cores do a sixteenth as much in float64 as in 16 bits.
  return {.priority = 40, .tensor_core_cost = plan.in_float64 ? 16.0 : plan.planes == 2 ? 3 : 1};
}

kp::Launcher prepare(const kp::Problem& problem) {
  return [plan = plan_for(problem)](const kp::Call& call) {
    if (call.workspace_bytes() < plan.workspace_bytes) {
      throw std::logic_error("the workspace is smaller than matmul asked for");
    }
    if (plan.kernel == Kernel::tensor_cores) {
      for (int part = 0; part < plan.parts; ++part) {
        launch_copies(call, plan, part);
        launch_tensor_cores(call, plan, part);
      }
    } else if (plan.kernel == Kernel::direct) {
      launch_direct(call, plan);
    } else {
      launch_plain(call, plan);
    }
    if (plan.slices.count > 1) launch_sum_slices(call, plan);
    if (plan.planes > 0) launch_repair(call, plan);
  };
}

const kp::Predictor predictor(
    "matmul", "tuned", kp::DeviceKind::cuda, [](const kp::Problem& problem) {
      return kp::machine_of(problem.device()).seconds(quickest_plan(problem).cycles);
    });

const kp::Implementation tuned({
    .operation = "matmul",
    .name = "tuned",
    .summary = "tensor cores on Hopper, float32 included; register tiles elsewhere",
    .device = kp::DeviceKind::cuda,
    .flags = kp::loop_safe | kp::repeatable,
    .configs = {"cores=plain", "kernel=direct", "width=64", "width=128", "width=192", "width=256"},
    .supports = supports,
    .workspace = [](const kp::Problem& problem) { return plan_for(problem).workspace_bytes; },
    .prepare = prepare,
});

}  // namespace
}  // namespace matmul
