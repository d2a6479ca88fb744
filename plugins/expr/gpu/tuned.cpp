// The GPU back end: each program becomes one kernel, compiled for its shapes.
#include <kernelpipe/machine.hpp>

#include "../operations.hpp"
#include "compile.hpp"
#include "tiling.hpp"

namespace expr::gpu {
namespace {

// A kernel's first parameter is a struct of pointers to the inputs and then the outputs.
template <class... Arguments>
void launch(const kp::Call& call, const kp::JitKernel& kernel, Int64 blocks, Arguments... rest) {
  std::vector<const void*> tensors(call.input_count() + call.output_count());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = i < call.input_count() ? call.in<void>(i) : call.out<void>(i - call.input_count());
  }
  std::array arguments{static_cast<void*>(tensors.data()), static_cast<void*>(&rest)...};
  kernel.launch_packed(call, {.blocks = blocks, .pdl = true}, arguments.data());
}

Tiling tiling_of(const Program& program, const kp::Problem& problem) {
  const std::string_view config = problem.config();
  return choose_tiling(program, problem.device(), config.empty() ? 0 : config.back() - '0');
}

std::size_t workspace(const Program& program, const kp::Problem& problem) {
  return tiling_of(program, problem).partials * program.totals().size() * sizeof(double);
}

// What one sweep touched last is still in the cache, so the next one starts from that end. Which
// block does what stays the same, and so does the result.
bool next_sweep_goes_backward() {
  static bool backward = true;
  return backward = !backward;
}

kp::Launcher prepare(const Program& program, const kp::Problem& problem) {
  const Tiling tiling = tiling_of(program, problem);
  const bool transposes = tiling.kernel == Kernel::transpose;
  const kp::JitKernel kernel =
      compile(problem.device(),
              transposes                     ? "transpose"
              : tiling.kernel == Kernel::map ? "map"
                                             : "reduce",
              {{"generated.cuh",
                (transposes ? generate_layout : generate_body)(program, tiling.constants)}},
              block_threads);
  return [kernel, kind = tiling.kernel, blocks = tiling.blocks](const kp::Call& call) {
    if (kind == Kernel::transpose) return launch(call, kernel, blocks);
    if (kind == Kernel::reduce) return launch(call, kernel, blocks, call.workspace());
    launch(call, kernel, blocks, blocks > 1 && next_sweep_goes_backward());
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
               .flags = kp::loop_safe | kp::repeatable | kp::in_place | kp::jit,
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
