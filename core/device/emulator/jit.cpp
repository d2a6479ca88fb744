// Run-time kernels on the emulator: each is a shared library that can launch itself.
#include "device/jit.hpp"

#include <kernelpipe/library.hpp>

#include "device/emulator/emulator.hpp"
#include "device/emulator/host_compiler.hpp"

namespace kp::host {
namespace {

/// See kp_emulator/compiled_kernel.hpp.
using LaunchCompiled = kp_status(const kp_emulator_extension*, kp_emulator_launch_args*);

void load_library(const std::string& path, int /*copy*/, kp_jit_args& args) {
  args.kernel = reinterpret_cast<const void*>(
      Library(path).function<LaunchCompiled>("kp_launch_compiled_kernel"));
  args.blocks_per_multiprocessor = 1;
}

void launch_emulated(const kp_jit_launch_args& args) {
  kp_message message{sizeof(kp_message), {}, {}};
  kp_emulator_launch_args launch{};
  launch.struct_size = sizeof launch;
  launch.message = &message;
  launch.problem = args.problem;
  launch.workspace = args.workspace;
  launch.workspace_bytes = args.workspace_bytes;
  launch.arguments = static_cast<const void*>(args.arguments);
  launch.blocks = {args.blocks[0], args.blocks[1], args.blocks[2]};
  launch.threads = {static_cast<std::uint32_t>(args.block_threads), 1, 1};
  launch.dynamic_shared_bytes = args.dynamic_shared_bytes;
  auto* const run = reinterpret_cast<LaunchCompiled*>(const_cast<void*>(args.kernel));
  if (run(&emulator_extension(), &launch) != KP_OK) throw std::runtime_error(message.text);
}

}  // namespace

const JitBackend& emulator_jit() {
  static constexpr JitBackend backend{emulator::build_library, load_library, launch_emulated};
  return backend;
}

}  // namespace kp::host
