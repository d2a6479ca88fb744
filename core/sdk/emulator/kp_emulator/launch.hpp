// The emulator's half of <kernelpipe/cuda.hpp>, which includes it.
#pragma once

#include <cstring>
#include <kernelpipe/cuda.hpp>
#include <kp_emulator/hooks.hpp>

namespace kp {
inline namespace on_emulator {

inline constexpr DeviceKind gpu = DeviceKind::emulator;

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string(doing) + ": " + cudaGetErrorString(status));
}

inline cudaStream_t stream_of(const Call& /*call*/) { return nullptr; }

/// A length passed as float, or as an int too narrow for it, changes on its way into the kernel.
template <class Parameter, class Argument>
void check_conversion(const Argument& argument) {
  if constexpr (std::is_integral_v<Argument> && std::is_arithmetic_v<Parameter> &&
                !std::is_same_v<Parameter, Argument> && !std::is_same_v<Parameter, bool>) {
    const auto arrives = static_cast<long double>(static_cast<Parameter>(argument));
    if (arrives == static_cast<long double>(argument)) return;
    throw std::runtime_error("a kernel's parameter is too narrow for its argument, " +
                             std::to_string(argument) + "; pass lengths as kp::Int64");
  }
}

[[gnu::noinline]] inline void run_threads(const Call& call, const void* kernel, const Grid& grid,
                                          void (*thread)(const void*), const void* arguments,
                                          std::size_t argument_bytes) {
  kp_message message{sizeof(kp_message), {}, {}};
  kp_emulator_launch_args args{sizeof(kp_emulator_launch_args),
                               &message,
                               &call.raw(),
                               call.workspace(),
                               call.workspace_bytes(),
                               kernel,
                               thread,
                               arguments,
                               argument_bytes,
                               {grid.blocks.x, grid.blocks.y, grid.blocks.z},
                               {grid.threads.x, grid.threads.y, grid.threads.z},
                               grid.shared_bytes,
                               nullptr,
                               nullptr,
                               nullptr,
                               nullptr,
                               nullptr,
                               KP_EMULATOR_DYNAMIC_BYTES,
                               0};
  if (emulator::run(host_extension<kp_emulator_extension>(KP_EXTENSION_EMULATOR), args) != KP_OK) {
    throw std::runtime_error(message.text);
  }
}

template <class... Parameters, class... Arguments>
void launch(const Call& call, void (*kernel)(Parameters...), const Grid& grid,
            const Arguments&... arguments) {
  (check_conversion<Parameters>(arguments), ...);
  const auto thread = [=] { kernel(arguments...); };
  using Thread = decltype(thread);
  run_threads(
      call, reinterpret_cast<const void*>(kernel), grid,
      [](const void* closure) { (*static_cast<Thread*>(closure))(); }, &thread, sizeof thread);
}

// Copies run as kernels, so that their bounds are checked too.
inline void copy_kernel(void* to, const void* from, std::size_t bytes) { memmove(to, from, bytes); }
inline void zero_kernel(void* to, std::size_t bytes) { memset(to, 0, bytes); }

inline void copy_bytes(const Call& call, void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) launch(call, copy_kernel, {}, to, from, bytes);
}

inline void zero_bytes(const Call& call, void* to, std::size_t bytes) {
  if (bytes > 0) launch(call, zero_kernel, {}, to, bytes);
}

}  // namespace on_emulator
}  // namespace kp
