// The stages of a plan. Each compiles what it must, and returns a launcher that only enqueues.
#pragma once

#include <typeinfo>

#include "tuned/step.hpp"

namespace kp {
class JitKernel;
}

namespace matmul {

struct Recipe {
  Step step;
  Plan plan;
  kp_device device;
};

// In plain.cu, for any GPU.
kp::Launcher prepare_plain(const Recipe& recipe);
kp::Launcher prepare_repair(const Recipe& recipe);
kp::Launcher prepare_sum_slices(const Recipe& recipe);
/// Writes alpha * sums + beta * c to the output. Sums of 16-bit floats are float32.
void launch_finish(const kp::Call& call, std::byte* sums);
/// Writes beta * c alone to the output.
void launch_addend(const kp::Call& call, double beta);

// In copies.cu.
kp::Launcher prepare_copies(const Recipe& recipe, int part);

// In ../ampere.
kp::Launcher prepare_staged(const Recipe& recipe);

// In ../hopper.
kp::Launcher prepare_direct(const Recipe& recipe);
kp::Launcher prepare_tensor_cores(const Recipe& recipe, int part);

// In ../batched.
kp::Launcher prepare_batched(const Recipe& recipe);

// In compile.cpp.
struct KernelSource {
  std::string header;
  std::string name;
  int threads = 0;
  std::size_t shared_bytes = 0;
  std::string prologue{};  ///< what the header counts on
};
/// With the step's epilogue, if it has one.
kp::JitKernel compile(const Recipe& recipe, const KernelSource& source);
const void* compile_for_handle(const Recipe& recipe, const KernelSource& source);
/// As C++ spells it.
std::string name_of(const std::type_info& type);

}  // namespace matmul
