// Compiles matmul's kernels at run time: with an epilogue, or for one shape.
#include <cxxabi.h>

#include <kernelpipe/epilogue.hpp>

#include "tuned/launchers.hpp"

namespace matmul {

kp::JitKernel compile(const Recipe& recipe, const KernelSource& source) {
  kp::JitRequest request{
      .source = {"matmul.cu", source.prologue + "#include \"" + source.header + "\"\n"},
      .headers = kp::embedded_sources(),
      .kernel = source.name,
      .block_threads = source.threads,
      .dynamic_shared_bytes = static_cast<int>(source.shared_bytes)};
  if (recipe.step.epilogue) recipe.step.epilogue->add_to(request);
  return {recipe.device, request};
}

const void* compile_for_handle(const Recipe& recipe, const KernelSource& source) {
  return compile(recipe, source).handle();
}

std::string name_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name.get();
}

}  // namespace matmul
