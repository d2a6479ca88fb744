// Compiles one of the kernels in ../kernels with the headers that were generated for it.
#pragma once

#include <kernelpipe/jit.hpp>

namespace expr::gpu {

/// `path` is the file's, from that folder and without ".cu". The kernel is named as the file is.
inline kp::JitKernel compile(const kp_device& device, const std::string& path,
                             const std::vector<kp::Source>& generated, int threads,
                             int shared_bytes = 0) {
  // Without fused multiply-adds, arithmetic has NumPy's bits, whatever is fused with what.
  kp::JitRequest request{.headers = kp::embedded_sources(),
                         .options = {"--fmad=false"},
                         .kernel = path.substr(path.rfind('/') + 1),
                         .block_threads = threads,
                         .dynamic_shared_bytes = shared_bytes};
  request.source =
      *std::ranges::find(request.headers, "kernels/" + path + ".cu", &kp::Source::name);
  std::erase_if(request.headers, [](const kp::Source& any) { return any.name.ends_with(".cu"); });
  request.headers.insert(request.headers.end(), generated.begin(), generated.end());
  return {device, request};
}

}  // namespace expr::gpu
