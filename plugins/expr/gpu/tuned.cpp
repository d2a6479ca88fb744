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

std::vector<void*> tensors_of(const kp::Call& call) {
  const kp_problem& problem = call.raw();
  std::vector<void*> pointers(problem.input_count + problem.output_count);
  const auto data = [](const DLTensor* tensor) { return tensor->data; };
  std::transform(
      problem.outputs, problem.outputs + problem.output_count,
      std::transform(problem.inputs, problem.inputs + problem.input_count, pointers.begin(), data),
      data);
  return pointers;
}

void launch(const kp::Call& call, const kp::JitKernel& kernel, Int64 blocks, Start start,
            std::vector<void*> arguments) {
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
    std::vector<void*> tensors = tensors_of(call);
    void* partials = call.workspace();
    bool backward = kind == Kernel::map && blocks > 1 && next_sweep_goes_backward();
    launch(call, kernel, blocks, Start::early,
           {tensors.data(), kind == Kernel::transpose ? &tensors.back() : &partials, &backward});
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
