// Kernels compiled at run time, for a GPU or for the emulator, through the host's disk cache.
#pragma once

#include <kernelpipe/jit_abi.h>

#include <algorithm>
#include <array>
#include <kernelpipe/declare.hpp>
#if __has_include(<cuda_runtime.h>)
#include <kernelpipe/cuda.hpp>
#endif

namespace kp {

/// The flag of an implementation that compiles in prepare.
inline constexpr unsigned jit = KP_FLAG_JIT;

struct Source {
  std::string name{};  ///< as #include spells it
  std::string text{};
};

struct JitRequest {
  Source source{};
  /// kernelpipe_add_plugin(EMBED ...) supplies these as kp::embedded_sources().
  std::vector<Source> headers{};
  std::vector<std::string> options{};
  std::string kernel{};  ///< an extern "C" name, or a template's instance: "tiles<float, 64>"
  int block_threads = 0;
  int dynamic_shared_bytes = 0;
};

/// The files named after EMBED, with those of the SDK that serve kernels.
KP_LOCAL std::vector<Source> embedded_sources();

/// A grid's size: up to three numbers, or a dim3.
struct Blocks {
  Blocks(Int64 x = 1, Int64 y = 1, Int64 z = 1)
      : along{static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)} {}
  template <class Dim3, class = decltype(Dim3::z)>
  Blocks(const Dim3& size) : Blocks(size.x, size.y, size.z) {}

  std::array<unsigned, 3> along;
};

struct JitGrid {
  Blocks blocks{};
  bool pdl = false;  ///< the kernel calls wait_for_previous_kernel(), and so may start early
  unsigned cluster_blocks = 0;  ///< as in Grid
};

/// Made in prepare, and cheap to copy into the launcher.
class JitKernel {
public:
  JitKernel() = default;
  JitKernel(const kp_device& device, const JitRequest& request)
      : threads_(request.block_threads), shared_bytes_(request.dynamic_shared_bytes) {
    std::vector<kp_source> sources{
        {sizeof(kp_source), request.source.name.c_str(), request.source.text.c_str()}};
    for (const Source& header : request.headers) {
      sources.push_back({sizeof(kp_source), header.name.c_str(), header.text.c_str()});
    }
    std::vector<const kp_source*> source_list(sources.size());
    std::ranges::transform(sources, source_list.begin(), [](auto& source) { return &source; });
    std::vector<const char*> options(request.options.size());
    std::ranges::transform(request.options, options.begin(), &std::string::c_str);

    kp_message message{sizeof(kp_message), {}, {}};
    kp_jit_args args{sizeof(kp_jit_args),
                     &message,
                     &device,
                     source_list.size(),
                     source_list.data(),
                     options.size(),
                     options.data(),
                     request.kernel.c_str(),
                     threads_,
                     shared_bytes_,
                     nullptr,
                     0,
                     0};
    if (host_extension<kp_jit_extension>(KP_EXTENSION_JIT).compile(&args) != KP_OK) {
      throw std::runtime_error(message.text);
    }
    kernel_ = args.kernel;
    blocks_per_multiprocessor_ = args.blocks_per_multiprocessor;
    local_bytes_ = args.local_bytes;
  }

  /// On a GPU, for cudaLaunchKernelExC, where a launch needs other attributes.
  const void* handle() const { return kernel_; }
  int blocks_per_multiprocessor() const { return blocks_per_multiprocessor_; }
  /// What a thread has spilled from its registers, on a real GPU.
  Int64 local_bytes() const { return local_bytes_; }

  /// The arguments must have exactly the kernel's parameter types: nothing checks them.
  template <class... Arguments>
  void launch(const Call& call, Blocks blocks, Arguments... arguments) const {
    const std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(&arguments)...};
    launch_packed(call, {blocks}, pointers.data());
  }

  /// `arguments` points to each of the kernel's parameters.
  void launch_packed(const Call& call, const JitGrid& grid, void* const* arguments) const {
    const auto& host = host_extension<kp_jit_extension>(KP_EXTENSION_JIT);
    if (host.struct_size < offsetof(kp_jit_extension, launch) + sizeof host.launch) {
      throw std::runtime_error("this plugin was built for a newer kernelpipe");
    }
    const auto [x, y, z] = grid.blocks.along;
    kp_message message{sizeof(kp_message), {}, {}};
    kp_jit_launch_args args{sizeof(kp_jit_launch_args),
                            &message,
                            &call.raw(),
                            call.workspace(),
                            call.workspace_bytes(),
                            call.stream(),
                            kernel_,
                            arguments,
                            {x, y, z},
                            threads_,
                            shared_bytes_,
                            grid.pdl ? 1 : 0,
                            grid.cluster_blocks};
    if (host.launch(&args) != KP_OK) throw std::runtime_error(message.text);
  }

private:
  const void* kernel_ = nullptr;
  int threads_ = 0;
  int shared_bytes_ = 0;
  int blocks_per_multiprocessor_ = 0;
  Int64 local_bytes_ = 0;
};

}  // namespace kp
