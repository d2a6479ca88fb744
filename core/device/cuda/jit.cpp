// Run-time kernels on a GPU: NVRTC behind a disk cache, and the loading of what it makes.
#include "device/jit.hpp"

#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <kernelpipe/cuda.hpp>
#include <kernelpipe/library.hpp>
#include <map>
#include <span>

#include "base/cache.hpp"
#include "base/device_info.hpp"
#include "base/text.hpp"
#include "device/cuda/handles.hpp"

namespace kp::host {
namespace {

bool is_template_instance(std::string_view kernel) { return kernel.ends_with('>'); }

const Library& nvrtc() {
  static const Library library(fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000));
  return library;
}

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) fail(KP_FUNCTION(nvrtc(), nvrtcGetErrorString)(result));
}

// Of the library that is loaded, which need not be the toolkit's that built us. It does not tell
// its patch level, so the size of its file stands for that.
std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  auto* const version = KP_FUNCTION(nvrtc(), nvrtcVersion);
  check(version(&major, &minor));
  Dl_info file{.dli_fname = "", .dli_fbase = nullptr, .dli_sname = nullptr, .dli_saddr = nullptr};
  dladdr(reinterpret_cast<void*>(version), &file);
  std::error_code gone;
  return fmt::format("{}.{}, {} bytes", major, minor,
                     std::filesystem::file_size(file.dli_fname, gone));
}

// Machine code if NVRTC knows the GPU. Otherwise PTX for the newest before it, which the driver
// compiles when it loads the kernel.
std::string architecture_for(int capability) {
  int count = 0;
  check(KP_FUNCTION(nvrtc(), nvrtcGetNumSupportedArchs)(&count));
  std::vector<int> known(count);  // ascending
  check(KP_FUNCTION(nvrtc(), nvrtcGetSupportedArchs)(known.data()));
  const auto newer = std::ranges::upper_bound(known, capability);
  if (newer == known.begin()) fail(fmt::format("NVRTC cannot compile for sm_{}", capability));
  if (newer[-1] != capability) return fmt::format("compute_{}", newer[-1]);
  return fmt::format("sm_{}{}", capability, capability == 90 ? "a" : "");
}

std::string fetch(nvrtcProgram program, nvrtcResult (*size_of)(nvrtcProgram, std::size_t*),
                  nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  check(size_of(program, &size));
  std::string bytes(size, '\0');
  check(get(program, bytes.data()));
  return bytes;
}

std::string compile_cubin(const JitUnit& unit, const std::vector<std::string>& options) {
  const std::span sources(unit.files);
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const JitFile& header : sources.subspan(1)) {
    names.push_back(header.name.c_str());
    texts.push_back(header.text.c_str());
  }
  nvrtcProgram program = nullptr;
  check(KP_FUNCTION(nvrtc(), nvrtcCreateProgram)(
      &program, sources[0].text.c_str(), sources[0].name.c_str(), static_cast<int>(names.size()),
      texts.data(), names.data()));
  const std::shared_ptr<nvrtcProgram> owner(&program, KP_FUNCTION(nvrtc(), nvrtcDestroyProgram));
  if (is_template_instance(unit.kernel))
    check(KP_FUNCTION(nvrtc(), nvrtcAddNameExpression)(program, unit.kernel.c_str()));
  std::vector<const char*> flags(options.size());
  std::ranges::transform(options, flags.begin(), &std::string::c_str);
  if (KP_FUNCTION(nvrtc(), nvrtcCompileProgram)(program, static_cast<int>(flags.size()),
                                                flags.data()) != NVRTC_SUCCESS) {
    fail("NVRTC: " + fetch(program, KP_FUNCTION(nvrtc(), nvrtcGetProgramLogSize),
                           KP_FUNCTION(nvrtc(), nvrtcGetProgramLog)));
  }
  if (options[0].starts_with("-arch=compute_")) {
    return fetch(program, KP_FUNCTION(nvrtc(), nvrtcGetPTXSize), KP_FUNCTION(nvrtc(), nvrtcGetPTX));
  }
  return fetch(program, KP_FUNCTION(nvrtc(), nvrtcGetCUBINSize),
               KP_FUNCTION(nvrtc(), nvrtcGetCUBIN));
}

// A cached file is the cubin and then this seal, which damage or a clash of names would break.
std::string seal(const std::string& key, std::string_view cubin) {
  return content_hash(key + std::string(cubin));
}

std::string cached_cubin(const std::string& key, const JitUnit& unit,
                         const std::vector<std::string>& options) {
  if (cache_folder().empty()) return compile_cubin(unit, options);
  const std::filesystem::path path = cache_folder() / "kernels" / (content_hash(key) + ".cubin");
  const std::size_t seal_size = content_hash("").size();
  if (const auto stored = read_whole(path); stored && stored->size() > seal_size) {
    std::string cubin = stored->substr(0, stored->size() - seal_size);
    if (stored->ends_with(seal(key, cubin))) return cubin;
  }
  std::string cubin = compile_cubin(unit, options);
  replace_whole(path, cubin + seal(key, cubin));  // a read-only cache only costs time
  return cubin;
}

std::string cubin_of(const JitUnit& unit) {
  std::vector<std::string> options{"-arch=" + architecture_for(unit.compute_capability),
                                   "-std=c++20", "-default-device"};
  options.insert(options.end(), unit.options.begin(), unit.options.end());
  std::string key = fmt::format("cubin 1, NVRTC {}\n{}\n", nvrtc_version(), joined(options, "\n"));
  for (const JitFile& file : unit.files) key += fmt::format("{}\n{}{}", file.name, file.text, '\0');
  return cached_cubin(key + unit.kernel, unit, options);
}

void load_cubin(const std::string& cubin, int copy, kp_jit_args& args) {
  args.blocks_per_multiprocessor = 1;
  if (args.device->ordinal == nominal_ordinal) return;
  constexpr const char* loading = "loading a compiled kernel";
  static std::map<std::pair<const void*, int>, cudaLibrary_t> libraries;
  cudaLibrary_t& library = libraries[{&cubin, copy}];
  if (library == nullptr) {
    cuda::check(
        cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        loading);
  }
  cudaKernel_t kernel = nullptr;
  cuda::check(is_template_instance(args.kernel_name)
                  ? cudaLibraryEnumerateKernels(&kernel, 1, library)
                  : cudaLibraryGetKernel(&kernel, library, args.kernel_name),
              loading);
  args.kernel = kernel;
  // Only ever raised: another step may use the same kernel with more.
  cudaFuncAttributes attributes{};
  cuda::check(cudaFuncGetAttributes(&attributes, args.kernel), loading);
  if (KP_HAS_FIELD(&args, kp_jit_args, local_bytes))
    args.local_bytes = static_cast<Int64>(attributes.localSizeBytes);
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

void launch_on_gpu(const kp_jit_launch_args& args) {
  enqueue_ready(static_cast<cudaStream_t>(args.stream), args.kernel,
                {.blocks = {args.blocks[0], args.blocks[1], args.blocks[2]},
                 .threads = static_cast<unsigned>(args.block_threads),
                 .shared_bytes = static_cast<std::size_t>(args.dynamic_shared_bytes),
                 .pdl = args.pdl != 0 && args.problem->device->compute_capability >= 90,
                 .cluster_blocks = args.cluster_blocks},
                args.arguments);
}

}  // namespace

const JitBackend& cuda_jit() {
  static constexpr JitBackend backend{cubin_of, load_cubin, launch_on_gpu};
  return backend;
}

}  // namespace kp::host
