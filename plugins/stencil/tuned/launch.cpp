// The tuned stencil: picks a plan, has its kernel compiled for these very weights, and launches it
// once for each pass over the grid.
#include <kernelpipe/jit.hpp>
#include <kernelpipe/machine.hpp>
#include <kernelpipe/prediction.hpp>

#include "tuned/plan.hpp"

namespace stencil {
namespace {

bool has_work(const Window& window) { return window.iterations > 0 && window.grid.cells > 0; }

// A configuration is "kernel=NAME", "levels=N", or "depth=N" for the deepest pass of at most N
// iterations.
Plan choose_plan(const kp::Problem& problem, const Window& window) {
  std::vector<Plan> plans = candidate_plans(window, problem.device());
  const std::string_view config = problem.config();
  const std::string value(config.substr(config.find('=') + 1));
  if (config.starts_with("kernel=")) {
    std::erase_if(plans, [&](const Plan& plan) {
      return kernel_names[static_cast<int>(plan.kernel)] != value;
    });
    if (plans.empty())
      throw kp::Refusal("the " + value + " kernel does not fit this window and grid");
  } else if (config.starts_with("levels=")) {
    std::erase_if(plans, [levels = std::stoi(value)](const Plan& plan) { return plan.shape.levels != levels; });
    if (plans.empty()) throw kp::Refusal("so many levels do not fit this window and grid");
  } else if (config.starts_with("depth=")) {
    std::erase_if(plans,
                  [most = std::stoi(value)](const Plan& plan) { return plan.pass.depth > most; });
    const int deepest =
        std::ranges::max(plans, {}, [](const Plan& plan) { return plan.pass.depth; }).pass.depth;
    std::erase_if(plans, [&](const Plan& plan) { return plan.pass.depth < deepest; });
  }
  return *std::ranges::min_element(plans, {}, &Plan::cycles);
}

kp::JitKernel compile(const kp_device& device, const Window& window, const Plan& plan) {
  const std::string name = kernel_names[static_cast<int>(plan.kernel)];
  kp::JitRequest request{.source = {"stencil.cu", "#include \"tuned/" + name + ".cuh\"\n"},
                         .headers = kp::embedded_sources(),
                         .kernel = "stencil_" + name,
                         .block_threads = plan.threads(),
                         .dynamic_shared_bytes = plan.shared_bytes()};
  request.headers.push_back({"constants.hpp", constants_for(window, plan)});
  if (plan.strips) {
    request.headers.push_back({"strip_constants.hpp", correlate::constants_for(*plan.strips, window.dtype, "Number")});
  }
  return {device, request};
}

void launch_passes(const kp::Call& call, const Window& window, const Plan& plan,
                   const kp::JitKernel& kernel) {
  const void* source = source_of<void>(call);
  correlate::Layout layout = plan.strips ? correlate::layout_of(window) : correlate::Layout{};
  alternate<void>(
      call, plan.passes(window.iterations), [&](const void* from, void* to, Int64 index) {
        Grid grid = window.grid;
        Pass pass = plan.pass;
        pass.depth =
            static_cast<int>(std::min<Int64>(pass.depth, window.iterations - index * pass.depth));
        void* geometry = plan.view ? static_cast<void*>(&pass) : &grid;
        if (plan.strips) geometry = &layout;
        std::array<void*, 4> arguments{geometry, static_cast<void*>(&from),
                                       static_cast<void*>(&source), static_cast<void*>(&to)};
        kernel.launch_packed(call, {.blocks = plan.blocks, .pdl = index > 0}, arguments.data());
      });
}

kp::Launcher prepare(const kp::Problem& problem) {
  const Window window = window_of(problem);
  if (!has_work(window)) {
    return [bytes = window.grid_bytes()](const kp::Call& call) {
      kp::copy_bytes(call, call.out<void>(), call.in<void>(0), bytes);
    };
  }
  const Plan plan = choose_plan(problem, window);
  return [window, plan, kernel = compile(problem.device(), window, plan)](const kp::Call& call) {
    launch_passes(call, window, plan, kernel);
  };
}

kp::Support supports(const kp::Problem& problem) {
  if (!problem.config().empty()) {
    const Window window = window_of(problem);
    if (has_work(window)) choose_plan(problem, window);
  }
  return {.priority = 40};
}

std::size_t workspace(const kp::Problem& problem) {
  const Window window = window_of(problem);
  if (!has_work(window) || window.iterations == 1) return 0;
  return spare_grid_bytes(window, choose_plan(problem, window).passes(window.iterations));
}

const kp::Predictor predictor("stencil", "tuned", kp::gpu, [](const kp::Problem& problem) {
  const Window window = window_of(problem);
  if (!has_work(window)) throw kp::Refusal("it only copies");
  return kp::machine_of(problem.device()).seconds(choose_plan(problem, window).cycles);
});

const kp::Implementation tuned({
    .operation = "stencil",
    .name = "tuned",
    .summary = "compiled for the given weights; many iterations in each trip to memory",
    .device = kp::gpu,
    .flags = kp::loop_safe | kp::repeatable | kp::concurrent,
    .configs = {"kernel=direct", "kernel=resident", "kernel=march", "kernel=strips", "depth=2", "depth=4", "depth=8",
                "depth=16", "depth=32", "levels=2", "levels=4"},
    .supports = supports,
    .workspace = workspace,
    .prepare = prepare,
});

}  // namespace
}  // namespace stencil
