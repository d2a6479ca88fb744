// Follows a source that is compiled at run time, and lets the host launch its kernel, KP_KERNEL.
#pragma once

#include <kp_emulator/hooks.hpp>
#include <utility>

namespace kp::emulator {

template <class... Parameters, size_t... i>
kp_status run_packed(const kp_emulator_extension& emulator, kp_emulator_launch_args& args,
                     void (*kernel)(Parameters...), std::index_sequence<i...> /*each*/) {
  [[maybe_unused]] const auto* packed = static_cast<void* const*>(args.arguments);
  const auto thread = [kernel, ... arguments = *static_cast<Parameters*>(packed[i])] {
    kernel(arguments...);
  };
  using Thread = decltype(thread);
  args.kernel = reinterpret_cast<const void*>(kernel);
  args.run_thread = [](const void* closure) { (*static_cast<Thread*>(closure))(); };
  args.arguments = &thread;
  args.argument_bytes = sizeof thread;
  return run(emulator, args);
}

template <class... Parameters>
kp_status run_packed(const kp_emulator_extension& emulator, kp_emulator_launch_args& args,
                     void (*kernel)(Parameters...)) {
  return run_packed(emulator, args, kernel, std::index_sequence_for<Parameters...>{});
}

}  // namespace kp::emulator

/// `args->arguments` arrives as a pointer to each of the kernel's parameters.
extern "C" [[gnu::visibility("default"), gnu::used]] inline kp_status kp_launch_compiled_kernel(
    const kp_emulator_extension* emulator, kp_emulator_launch_args* args) {
  return kp::emulator::run_packed(*emulator, *args, KP_KERNEL);
}
