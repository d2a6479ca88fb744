// The GPU back end: each program becomes one kernel, compiled for its shapes.
#include "../operations.hpp"
#include "launch.hpp"
#include "loop.hpp"
#include "tiling.hpp"

namespace expr::gpu {

kp::JitKernel compile(const kp_device& device, const std::string& name, std::string generated) {
  // Without fused multiply-adds, arithmetic has NumPy's bits, whatever is fused with what.
  kp::JitRequest request{.headers = kp::embedded_sources(),
                         .options = {"--fmad=false"},
                         .kernel = name,
                         .block_threads = block_threads};
  request.source =
      *std::ranges::find(request.headers, "kernels/" + name + ".cu", &kp::Source::name);
  std::erase_if(request.headers, [](const kp::Source& any) { return any.name.ends_with(".cu"); });
  request.headers.push_back({"generated.cuh", std::move(generated)});
  return {device, request};
}

void launch_with(const kp::Call& call, const kp::JitKernel& kernel, Int64 blocks, Start start,
                 std::vector<void*> arguments) {
  std::vector<const void*> tensors(call.input_count() + call.output_count());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = i < call.input_count() ? call.in<void>(i) : call.out<void>(i - call.input_count());
  }
  arguments.insert(arguments.begin(), static_cast<void*>(tensors.data()));

  cudaLaunchAttribute attribute{};
  if (start == Start::together) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  const bool understood = start == Start::together || call.device().compute_capability >= 90;
  const cudaLaunchConfig_t config{
      static_cast<unsigned>(blocks), block_threads, 0,
      kp::stream_of(call),           &attribute,    understood ? 1U : 0U};
  kp::check(cudaLaunchKernelExC(&config, kernel.handle(), arguments.data()), "launching a kernel");
}

namespace {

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
  const kp::JitKernel kernel =
      tiling.kernel == Kernel::transpose
          ? compile(problem.device(), "transpose", generate_layout(program, tiling.constants))
          : compile(problem.device(), tiling.kernel == Kernel::map ? "map" : "reduce",
                    generate_body("Body", program, tiling.constants));
  return [kernel, kind = tiling.kernel, blocks = tiling.blocks](const kp::Call& call) {
    if (kind == Kernel::transpose) return launch(call, kernel, blocks, Start::early);
    if (kind == Kernel::reduce) return launch(call, kernel, blocks, Start::early, call.workspace());
    launch(call, kernel, blocks, Start::early, call.workspace(),
           blocks > 1 && next_sweep_goes_backward());
  };
}

double seconds(const Program& program, const kp_device& device) {
  constexpr double launch_seconds = 2e-6;
  return launch_seconds + busy_seconds(program, device);
}

const Backend backend{
    .spec = {.name = "tuned",
             .summary = "one kernel, compiled for the expression and its shapes",
             .device = kp::gpu,
             .priority = 40,
             .flags = kp::loop_safe | kp::repeatable | kp::in_place,
             .configs = {"depth=1", "depth=2", "depth=4", "depth=8"}},
    .workspace = workspace,
    .prepare = prepare,
    .seconds = seconds,
    .offer_loop = offer_loop,
};
const Implementations<backend> implementations;

}  // namespace
}  // namespace expr::gpu
