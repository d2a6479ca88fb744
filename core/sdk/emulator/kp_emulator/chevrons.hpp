// What rewrite.hpp turns `kernel<<<blocks, threads>>>(arguments)` into.
#pragma once

#include <kp_emulator/device.hpp>
#include <kp_emulator/streams.hpp>
#include <kp_emulator/vectors.hpp>
#include <type_traits>
#include <utility>

namespace kp::emulator {

struct Configuration {
  const char* kernel_name;
  dim3 blocks, threads;
  size_t shared_bytes;

  template <class Thread>
  KP_INLINE void run(const void* kernel, const Thread& thread) const {
    kp_emulator_launch_args args{};
    args.run_thread = [](const void* closure) { (*static_cast<const Thread*>(closure))(); };
    args.kernel = kernel != nullptr ? kernel : reinterpret_cast<const void*>(args.run_thread);
    args.kernel_name = kernel != nullptr ? nullptr : kernel_name;
    args.arguments = &thread;
    args.argument_bytes = sizeof thread;
    args.blocks = {blocks.x, blocks.y, blocks.z};
    args.threads = {threads.x, threads.y, threads.z};
    args.dynamic_shared_bytes = shared_bytes;
    args.dynamic_shared_limit = dynamic_shared_limit;
    const auto error = static_cast<cudaError_t>(launch(args));
    if (error != cudaSuccess)
      (error == cudaErrorInvalidConfiguration ? last_error : kernel_error) = error;
  }
};

/// For a kernel that only its arguments can pick, or that has defaults for some.
template <class Call>
struct LaunchByName {
  Configuration configuration;
  Call call;

  template <class... Arguments>
  KP_INLINE void operator()(Arguments... arguments) const {
    configuration.run(nullptr, [call = call, arguments...] { call(arguments...); });
  }
};

/// With the parameters known, arguments convert on the host, as in CUDA: 0 can be a pointer.
template <class Call, class... Parameters>
struct LaunchByPointer {
  LaunchByName<Call> by_name;
  void (*kernel)(Parameters...);

  KP_INLINE void operator()(Parameters... arguments) const {
    by_name.configuration.run(reinterpret_cast<const void*>(kernel),
                              [kernel = kernel, arguments...] { kernel(arguments...); });
  }

  template <class... Arguments>
    requires(sizeof...(Arguments) != sizeof...(Parameters))
  KP_INLINE void operator()(Arguments... arguments) const {
    by_name(arguments...);
  }
};

/// The first argument only puts off the search for the second's type.
template <class Later, class... Parameters>
auto pointer_to(Later /*unused*/, void (*kernel)(Parameters...)) {
  return kernel;
}

template <class Call, class Find>
auto chevrons(Call call, Find find, const char* name, dim3 blocks, dim3 threads,
              size_t shared_bytes = 0, cudaStream_t /*stream*/ = nullptr) {
  const LaunchByName<Call> by_name{{name, blocks, threads, shared_bytes}, call};
  if constexpr (std::is_invocable_v<Find, int>) {
    return [&]<class... Parameters>(void (*kernel)(Parameters...)) {
      return LaunchByPointer<Call, Parameters...>{by_name, kernel};
    }(find(0));
  } else {
    return by_name;
  }
}

}  // namespace kp::emulator

template <class... Parameters>
KP_INLINE cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                                       void** arguments, size_t shared_bytes = 0,
                                       cudaStream_t /*stream*/ = nullptr) {
  using namespace kp::emulator;
  const LaunchByPointer<int, Parameters...> launch{{{nullptr, blocks, threads, shared_bytes}, 0},
                                                   kernel};
  [&]<size_t... i>(std::index_sequence<i...>) {
    launch(*static_cast<Parameters*>(arguments[i])...);
  }(std::index_sequence_for<Parameters...>());
  return cudaPeekAtLastError();
}

__attribute__((
    unavailable("the emulator needs the kernel's type: drop the cast to void*"))) cudaError_t
cudaLaunchKernel(const void*, dim3, dim3, void**, size_t = 0, cudaStream_t = nullptr);
