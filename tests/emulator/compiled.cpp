// Implementations that compile compiled.cuh at run time, with and without a mistake.
#include <kernelpipe/jit.hpp>

namespace {

constexpr int threads = 32;

kp::Launcher compile(const kp::Problem& problem, const std::string& barrier) {
  const kp::JitKernel kernel(problem.device(),
                             {.source = {"main.cu", "#include \"compiled.cuh\"\n"},
                              .headers = kp::embedded_sources(),
                              .options = {"-DBARRIER=" + barrier, "--fmad=false"},
                              .kernel = "reverse",
                              .block_threads = threads,
                              .dynamic_shared_bytes = threads * 16});
  return [kernel](const kp::Call& call) {
    const std::array<const void*, 2> tensors{call.in<float>(0), call.out<float>()};
    kernel.launch(call, call.input(0).size() / (4 * kp::Int64{threads}), tensors, short{2}, 0.5);
  };
}

kp::Launcher sound(const kp::Problem& problem) { return compile(problem, "__syncthreads()"); }
kp::Launcher racing(const kp::Problem& problem) { return compile(problem, ""); }
kp::Launcher misspelt(const kp::Problem& problem) { return compile(problem, "__sinkthreads()"); }

kp::ImplementationSpec compiled(const char* name, kp::Launcher (*prepare)(const kp::Problem&),
                                kp::DeviceKind device = kp::DeviceKind::emulator) {
  return {
      .operation = "like", .name = name, .device = device, .flags = kp::jit, .prepare = prepare};
}

const kp::Implementation on_emulator(compiled("compiled", sound));
const kp::Implementation with_race(compiled("compiled_race", racing));
const kp::Implementation with_typo(compiled("compiled_typo", misspelt));
#ifdef KP_WITH_CUDA
const kp::Implementation on_gpu(compiled("compiled", sound, kp::DeviceKind::cuda));
#endif

}  // namespace
