// The tuned stencil: picks a plan, has its kernel compiled for these very weights, and launches it
// once for each pass over the grid.
#include <kernelpipe/jit.hpp>
#include <kernelpipe/machine.hpp>
#include <kernelpipe/prediction.hpp>
#include <kernelpipe/tma.hpp>

#include "tuned/choice.hpp"
#include "tuned/estimate.hpp"

namespace stencil {
namespace {

bool has_work(const Window& window) { return window.iterations > 0 && window.grid.cells > 0; }

kp::JitKernel compile(const kp_device& device, const Window& window, const Plan& plan) {
  const std::string name = plan.source_name();
  kp::JitRequest request{.source = {"stencil.cu", "#include \"tuned/" + name + ".cuh\"\n"},
                         .headers = kp::embedded_sources(),
                         .kernel = "stencil_" + name,
                         .block_threads = plan.threads(),
                         .dynamic_shared_bytes = plan.shared_bytes()};
  request.headers.push_back({"constants.hpp", constants_for(window, plan)});
  if (plan.strips) {
    request.headers.push_back(
        {"strip_constants.hpp", correlate::constants_for(*plan.strips, window.dtype, "Number")});
  }
  return {device, request};
}

// No estimate foresees every spill of registers, so a kernel that spills is set against the next
// few. They give the same bits, and need the same workspace.
std::pair<Plan, kp::JitKernel> compile_quickest(const kp_device& device, const Window& window,
                                                std::vector<Plan> plans) {
  constexpr int most_tries = 4;
  std::pair<Plan, kp::JitKernel> best;
  for (int tries = 0; tries < most_tries && !plans.empty(); ++tries) {
    Plan plan = quickest(plans);
    if (tries > 0 && plan.cycles >= best.first.cycles) break;
    const kp::JitKernel kernel = compile(device, window, plan);
    if (plan.view) plan.cycles *= slowing_by_spills(kernel.local_bytes());
    if (tries == 0 || plan.cycles < best.first.cycles) best = {plan, kernel};
    std::erase_if(plans, [&](const Plan& other) {
      const TileShape &a = plan.shape, &b = other.shape;
      const bool would_spill_too = a.columns == b.columns && a.rows == b.rows &&
                                   a.levels == b.levels &&
                                   a.blocks * a.threads() <= b.blocks * b.threads();
      return would_spill_too || !other.sums_like(plan) ||
             (rounds_between_passes(window) && other.pass.depth != plan.pass.depth) ||
             (other.passes(window.iterations) > 1) != (plan.passes(window.iterations) > 1);
    });
  }
  return best;
}

kp::tma::Map boxes_of(const void* grid, const Plan& plan) {
  const Pass& pass = plan.pass;
  const TileShape& s = plan.shape;
  return kp::tma::map_of({.data = grid,
                          .element_bytes = s.number_bytes,
                          .extents = {pass.x.extent, pass.y.extent, pass.z.extent},
                          .strides = {pass.y.stride, pass.z.stride},
                          .box = {s.width(), s.height() + 2 * s.reach_y, 1}});
}

void launch_passes(const kp::Call& call, const Window& window, const Plan& plan,
                   const kp::JitKernel& kernel) {
  const void* source = source_of<void>(call);
  correlate::Layout layout = plan.strips ? correlate::layout_of(window) : correlate::Layout{};
  alternate<void>(
      call, plan.passes(window.iterations), [&](const void* from, void* to, Int64 index) {
        Grid grid = window.grid;
        Pass pass = plan.pass;
        pass.depth = static_cast<int>(depth_of_pass(window, pass.depth, index));
        void* geometry = plan.view ? static_cast<void*>(&pass) : &grid;
        if (plan.strips) geometry = &layout;
        std::array<void*, 4> arguments{geometry, static_cast<void*>(&from),
                                       static_cast<void*>(&source), static_cast<void*>(&to)};
        std::array<kp::tma::Map, 2> maps{};
        if (plan.shape.uses_tma && plan.shape.flow == Flow::lone) {
          maps = {boxes_of(from, plan), source ? boxes_of(source, plan) : kp::tma::Map{}};
          arguments[1] = &maps.front();
          arguments[2] = &maps.back();
        }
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
  const auto [plan, kernel] =
      compile_quickest(problem.device(), window, plans_for(problem, window));
  return [window, plan = plan, kernel = kernel](const kp::Call& call) {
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
    .configs = {"kernel=direct", "kernel=resident", "kernel=march", "kernel=strips", "depth=2",
                "depth=4", "depth=8", "depth=16", "depth=32", "levels=2", "levels=4"},
    .supports = supports,
    .workspace = workspace,
    .prepare = prepare,
});

}  // namespace

Int64 rounding_period_on_gpu(const kp::Problem& problem) {
  const Window window = window_of(problem);
  if (!has_work(window)) return 1;
  const Plan plan = choose_plan(problem, window);
  return rounds_between_passes(window) ? plan.pass.depth : plan.shape.period;
}

}  // namespace stencil
