// The GPU back end: each program becomes one kernel, compiled for its shapes.
#include <kernelpipe/machine.hpp>

#include "../operations.hpp"
#include "compile.hpp"
#include "generate.hpp"
#include "launch.hpp"

namespace expr::gpu {
namespace {

Tiling tiling_of(const Program& program, const kp::Problem& problem) {
  const std::string_view config = problem.config();
  return choose_tiling(program, problem.device(), config.empty() ? 0 : config.back() - '0');
}

std::size_t workspace(const Program& program, const kp::Problem& problem) {
  return tiling_of(program, problem).partials * totals_bytes(program);
}

// What one sweep touched last is still in the cache, so the next one starts from that end. Which
// block does what stays the same, and so does the result.
bool next_sweep_goes_backward() {
  thread_local bool backward = true;
  return backward = !backward;
}

kp::Launcher prepare(const Program& program, const kp::Problem& problem) {
  const Tiling tiling = tiling_of(program, problem);
  constexpr std::array names{"map", "reduce", "rows", "transpose"};
  const auto generate = tiling.kernel == Kernel::transpose ? generate_layout : generate_body;
  const kp::JitKernel kernel =
      compile(problem.device(), names[static_cast<std::size_t>(tiling.kernel)],
              {{"generated.cuh", generate(program, tiling)}}, static_cast<int>(tiling.threads));
  return [kernel, tiling](const kp::Call& call) {
    kp::JitGrid grid{.blocks = tiling.blocks};
    if (tiling.cluster_blocks > 1) grid.cluster_blocks = tiling.cluster_blocks;
    if (tiling.kernel == Kernel::reduce) return launch(call, kernel, grid, call.workspace());
    if (tiling.kernel != Kernel::map) return launch(call, kernel, grid);
    launch(call, kernel, grid, tiling.blocks > 1 && next_sweep_goes_backward());
  };
}

double seconds(const Program& program, const kp_device& device) {
  const kp::Machine machine = kp::machine_of(device);
  return machine.seconds(machine.launch_cycles) + busy_seconds(program, device);
}

Backend backend_on(kp::DeviceKind device) {
  return {
      .spec = {.name = "tuned",
               .summary = "one kernel, compiled for the expression and its shapes",
               .device = device,
               .priority = 40,
               .flags = kp::loop_safe | kp::repeatable | kp::in_place | kp::jit | kp::concurrent,
               .configs = {"depth=1", "depth=2", "depth=4", "depth=8"}},
      .workspace = workspace,
      .prepare = prepare,
      .seconds = seconds,
  };
}

const Backend on_emulator = backend_on(kp::DeviceKind::emulator);
const Implementations<on_emulator> emulated;
#ifdef KP_WITH_CUDA
const Backend on_gpu = backend_on(kp::DeviceKind::cuda);
const Implementations<on_gpu> native;
#endif

}  // namespace
}  // namespace expr::gpu
