// The JIT extension: NVRTC behind a disk cache, and the loading of what it makes.
#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <kernelpipe/library.hpp>
#include <map>
#include <span>

#include "base/cache.hpp"
#include "base/device_info.hpp"
#include "base/text.hpp"
#include "device/cuda/handles.hpp"
#include "device/host_extensions.hpp"

namespace kp::host {
namespace {

using Sources = std::span<const kp_source* const>;

// Loaded only on a cache miss.
const Library& nvrtc() {
  static const Library library(fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000));
  return library;
}

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) fail(KP_FUNCTION(nvrtc(), nvrtcGetErrorString)(result));
}

std::string fetch(nvrtcProgram program, nvrtcResult (*size_of)(nvrtcProgram, std::size_t*),
                  nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

std::string compile_cubin(Sources sources, const std::vector<std::string>& options) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const kp_source* header : sources.subspan(1)) {
    names.push_back(header->name);
    texts.push_back(header->text);
  }
  nvrtcProgram program = nullptr;
  check(KP_FUNCTION(nvrtc(), nvrtcCreateProgram)(&program, sources[0]->text, sources[0]->name,
                                                 static_cast<int>(names.size()), texts.data(),
                                                 names.data()));
  const std::shared_ptr<nvrtcProgram> owner(&program, KP_FUNCTION(nvrtc(), nvrtcDestroyProgram));
  std::vector<const char*> flags(options.size());
  std::ranges::transform(options, flags.begin(), &std::string::c_str);
  if (KP_FUNCTION(nvrtc(), nvrtcCompileProgram)(program, static_cast<int>(flags.size()),
                                                flags.data()) != NVRTC_SUCCESS) {
    fail("NVRTC: " + fetch(program, KP_FUNCTION(nvrtc(), nvrtcGetProgramLogSize),
                           KP_FUNCTION(nvrtc(), nvrtcGetProgramLog)));
  }
  return fetch(program, KP_FUNCTION(nvrtc(), nvrtcGetCUBINSize),
               KP_FUNCTION(nvrtc(), nvrtcGetCUBIN));
}

// A cached file is the cubin and then this seal, which damage or a clash of names would break.
std::string seal(const std::string& key, std::string_view cubin) {
  return content_hash(key + std::string(cubin));
}

std::string cached_cubin(const std::string& key, Sources sources,
                         const std::vector<std::string>& options) {
  if (cache_folder().empty()) return compile_cubin(sources, options);
  const std::filesystem::path path = cache_folder() / "kernels" / (content_hash(key) + ".cubin");
  const std::size_t seal_size = content_hash("").size();
  if (const auto stored = read_whole(path); stored && stored->size() > seal_size) {
    std::string cubin = stored->substr(0, stored->size() - seal_size);
    if (stored->ends_with(seal(key, cubin))) return cubin;
  }
  std::string cubin = compile_cubin(sources, options);
  replace_whole(path, cubin + seal(key, cubin));  // a read-only cache only costs time
  return cubin;
}

struct Module {
  std::string cubin;
  cudaLibrary_t library = nullptr;
};

Module& module_for(const kp_jit_args& args) {
  const int capability = args.device->compute_capability;
  std::vector<std::string> options{
      fmt::format("-arch=sm_{}{}", capability, capability == 90 ? "a" : ""), "-std=c++20",
      "-default-device"};
  options.insert(options.end(), args.options, args.options + args.option_count);
  const Sources sources(args.sources, args.source_count);
  std::string key = fmt::format("cubin 1, CUDA {}\n{}\n", CUDART_VERSION, joined(options, "\n"));
  for (const kp_source* source : sources)
    key += fmt::format("{}\n{}{}", source->name, source->text, '\0');

  static std::map<std::string, Module> modules;
  Module& module = modules[key];
  if (module.cubin.empty()) module.cubin = cached_cubin(key, sources, options);
  return module;
}

void load(Module& module, kp_jit_args& args) {
  constexpr const char* loading = "loading a compiled kernel";
  if (module.library == nullptr) {
    cuda::check(cudaLibraryLoadData(&module.library, module.cubin.data(), nullptr, nullptr, 0,
                                    nullptr, nullptr, 0),
                loading);
  }
  cudaKernel_t kernel = nullptr;
  cuda::check(cudaLibraryGetKernel(&kernel, module.library, args.kernel_name), loading);
  args.kernel = kernel;
  // Only ever raised: another step may use the same kernel with more.
  cudaFuncAttributes attributes{};
  cuda::check(cudaFuncGetAttributes(&attributes, args.kernel), loading);
  if (args.dynamic_shared_bytes > attributes.maxDynamicSharedSizeBytes) {
    cuda::check(cudaFuncSetAttribute(args.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     args.dynamic_shared_bytes),
                loading);
  }
  cuda::check(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&args.blocks_per_multiprocessor, args.kernel,
                                                    args.block_threads, args.dynamic_shared_bytes),
      loading);
}

kp_status compile(kp_jit_args* args) noexcept {
  try {
    Module& module = module_for(*args);
    args->blocks_per_multiprocessor = 1;
    if (args->device->ordinal != nominal_ordinal) load(module, *args);
    return KP_OK;
  } catch (const std::exception& error) {
    std::snprintf(args->message->text, sizeof args->message->text, "%s", error.what());
    return KP_FAILED;
  }
}

}  // namespace

const kp_jit_extension* jit_extension() {
  static const kp_jit_extension extension{sizeof(kp_jit_extension), compile};
  return &extension;
}

}  // namespace kp::host
