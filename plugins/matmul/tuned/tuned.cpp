// The tuned implementation: a plan, and the kernels that it calls for. It also bids for a product
// with the elementwise steps after it.
#include <kernelpipe/epilogue.hpp>
#include <kernelpipe/prediction.hpp>

#include "tuned/launchers.hpp"
#include "tuned/slicing.hpp"
#include "vendor.hpp"

namespace matmul {
namespace {

constexpr unsigned tuned_flags = kp::loop_safe | kp::repeatable | kp::concurrent;
constexpr std::array tuned_configs{
    "cores=plain", "cores=mma", "kernel=staged", "kernel=direct", "kernel=patches", "kernel=warps",
    "width=64",    "width=80",  "width=96",      "width=112",     "width=128",      "width=144",
    "width=160",   "width=176", "width=192",     "width=256"};

std::vector<const char*> configs_on(const kp::DeviceKind device) {
  if (device == kp::DeviceKind::emulator) return {"kernel=patches", "kernel=warps"};
  return {tuned_configs.begin(), tuned_configs.end()};
}

kp::Support support_for(const Step& step, const kp::Problem& problem) {
  const Plan plan = quickest_plan(step, problem).plan;
  if (!plan.uses_tensor_cores()) return {.priority = 40};
  return {.priority = 40, .tensor_core_cost = plan.tensor_core_cost(step.element_bytes())};
}

std::vector<std::function<kp::Launcher()>> stages_of(const Recipe& recipe) {
  const Plan& plan = recipe.plan;
  if (plan.is_batched()) return {std::bind_front(prepare_batched, recipe)};
  std::vector<std::function<kp::Launcher()>> stages;
#ifdef KP_WITH_CUDA
  Recipe first = recipe;
  if (plan.slices.count > 1 && plan.slices.first_row == 0)
    first.step.epilogue.reset();  // it finishes nothing
  if (plan.kernel == Kernel::tensor_cores) {
    for (int part = 0; part < plan.parts; ++part) {
      stages.emplace_back(std::bind_front(prepare_copies, first, part));
      stages.emplace_back(std::bind_front(prepare_tensor_cores, first, part));
    }
  } else if (plan.kernel == Kernel::staged) {
    stages.emplace_back(std::bind_front(prepare_copies, first, 0));
    stages.emplace_back(std::bind_front(prepare_staged, first));
  } else {
    stages.emplace_back(
        std::bind_front(plan.kernel == Kernel::direct ? prepare_direct : prepare_plain, first));
  }
  if (plan.slices.count > 1) stages.emplace_back(std::bind_front(prepare_sum_slices, recipe));
  if (plan.planes > 0) stages.emplace_back(std::bind_front(prepare_repair, recipe));
#endif
  return stages;
}

kp::Launcher prepare_step(const Step& step, const kp::Problem& problem) {
  const Plan plan = quickest_plan(step, problem).plan;
  // Every stage is tried before a failure is passed on, so that all compile side by side.
  std::vector<kp::Launcher> launchers;
  std::exception_ptr failure;
  for (const auto& stage : stages_of({step, plan, problem.device()})) {
    try {
      launchers.push_back(stage());
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  return [launchers, needed = plan.workspace_bytes](const kp::Call& call) {
    if (call.workspace_bytes() < needed)
      throw std::logic_error("the workspace is smaller than matmul asked for");
    for (const kp::Launcher& launch : launchers) launch(call);
  };
}

double seconds_for(const kp::Problem& problem) {
  return kp::machine_of(problem.device()).seconds(quickest_plan(Step(problem), problem).cycles);
}

kp::ImplementationSpec tuned_on(kp::DeviceKind device) {
  return {
      .operation = "matmul",
      .name = "tuned",
      .summary = device == kp::DeviceKind::cuda
                     ? "tensor cores from Ampere on, float32 included; register tiles elsewhere"
                     : "its kernels for batches of small products",
      .device = device,
      .flags = tuned_flags | (device == kp::DeviceKind::emulator ? kp::jit : 0),
      .configs = configs_on(device),
      .supports = [](const kp::Problem& problem) { return support_for(Step(problem), problem); },
      .workspace =
          [](const kp::Problem& problem) {
            return quickest_plan(Step(problem), problem).plan.workspace_bytes;
          },
      .prepare = [](const kp::Problem& problem) { return prepare_step(Step(problem), problem); },
  };
}

kp::Bid bid_with_epilogue(const kp::Group& group) {
  const kp::GroupMember& first = group.members[0];
  const auto device = static_cast<kp::DeviceKind>(group.device().kind);
  if (first.operation != "matmul" || device == kp::DeviceKind::cpu || first.result.size() == 0)
    throw kp::Refusal("not a product on a GPU");
  if (group.inputs.size() + group.outputs.size() > GroupTensors::capacity)
    throw kp::Refusal("too many tensors for an epilogue");

  Step step(first.problem);
  for (std::size_t i = 0; i < step.inputs.size(); ++i) step.inputs[i].position = first.operands[i];
  double seconds = seconds_for(first.problem);
  if (group.members.size() > 1) {
    auto epilogue = std::make_shared<const kp::EpilogueSource>(group);
    seconds += epilogue->seconds;
    if (!epilogue->only_stores()) step.epilogue = std::move(epilogue);
  } else if (device == kp::DeviceKind::cuda && prefers_cublas(first.problem)) {
    // Alone the step goes to cuBLAS, which an epilogue must make up for.
    seconds *= cublas_share(first.problem);
  }
  const std::vector<const char*> configs = configs_on(device);
  return {.seconds = seconds,
          .name = "tuned",
          .flags = tuned_flags | kp::jit,
          .configs = {configs.begin(), configs.end()},
          .supports = std::bind_front(support_for, step),
          .workspace =
              [step](const kp::Problem& problem) {
                return quickest_plan(step, problem).plan.workspace_bytes;
              },
          .prepare = std::bind_front(prepare_step, step)};
}

const kp::Bidder bidder(bid_with_epilogue);
const kp::Implementation on_emulator(tuned_on(kp::DeviceKind::emulator));
#ifdef KP_WITH_CUDA
const kp::Implementation on_gpu(tuned_on(kp::DeviceKind::cuda));
const kp::Predictor predictor("matmul", "tuned", kp::DeviceKind::cuda, seconds_for);
#endif

}  // namespace
}  // namespace matmul
