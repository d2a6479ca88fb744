// Kernels compiled at run time, through the host's NVRTC and disk cache.
#pragma once

#include <kernelpipe/jit_abi.h>

#include <array>
#include <kernelpipe/cuda.hpp>

namespace kp {

struct Source {
  std::string name{};  ///< as #include spells it
  std::string text{};
};

struct JitRequest {
  Source source{};
  /// kernelpipe_add_plugin(EMBED ...) supplies these as kp::embedded_sources().
  std::vector<Source> headers{};
  std::vector<std::string> options{};
  std::string kernel{};  ///< declared extern "C"
  int block_threads = 0;
  int dynamic_shared_bytes = 0;
};

/// The files named after EMBED, with kernelpipe/scalar.hpp and kernelpipe/arithmetic.hpp.
KP_LOCAL std::vector<Source> embedded_sources();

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
                     0};
    if (host_extension<kp_jit_extension>(KP_EXTENSION_JIT).compile(&args) != KP_OK) {
      throw std::runtime_error(message.text);
    }
    kernel_ = args.kernel;
    blocks_per_multiprocessor_ = args.blocks_per_multiprocessor;
  }

  /// For cudaLaunchKernelExC, where a launch needs attributes.
  const void* handle() const { return kernel_; }
  int blocks_per_multiprocessor() const { return blocks_per_multiprocessor_; }

  /// The arguments must have exactly the kernel's parameter types: nothing checks them.
  template <class... Arguments>
  void launch(const Call& call, dim3 blocks, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(&arguments)...};
    check(cudaLaunchKernel(kernel_, blocks, dim3(static_cast<unsigned>(threads_)), pointers.data(),
                           static_cast<std::size_t>(shared_bytes_), stream_of(call)),
          "launching a compiled kernel");
  }

private:
  const void* kernel_ = nullptr;
  int threads_ = 0;
  int shared_bytes_ = 0;
  int blocks_per_multiprocessor_ = 0;
};

}  // namespace kp
