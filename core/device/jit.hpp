// The JIT extension: compiles each source once a process, for whichever device asks.
#pragma once

#include <kernelpipe/jit_abi.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace kp::host {

struct JitFile {
  std::string name;
  std::string text;

  auto operator<=>(const JitFile&) const = default;
};

/// What a plugin asks to have compiled.
struct JitUnit {
  int compute_capability = 0;
  std::string kernel;
  std::vector<std::string> options;
  std::vector<JitFile> files;  ///< the first is compiled; the rest are its headers

  auto operator<=>(const JitUnit&) const = default;
};

/// One kind of device's way to do it. All three throw on failure.
struct JitBackend {
  /// Returns what `load` takes. Several threads may call it at once.
  std::string (*compile)(const JitUnit&);
  /// Sets the outputs of `args`. `binary` stays where it is for the life of the process. Each of
  /// its numbered copies has `__device__` variables of its own.
  void (*load)(const std::string& binary, int copy, kp_jit_args& args);
  void (*launch)(const kp_jit_launch_args&);
};

const JitBackend& emulator_jit();
/// Throws in a build without CUDA.
const JitBackend& cuda_jit();

const kp_jit_extension& jit_extension();

/// Copies of run-time kernels for one user. Some keep counters in `__device__` variables, which two
/// streams must not share. A kernel is never unloaded, so a copy goes on to the next user.
class PrivateKernels {
public:
  PrivateKernels() = default;
  PrivateKernels(const PrivateKernels&) = delete;
  PrivateKernels& operator=(const PrivateKernels&) = delete;
  ~PrivateKernels();

  /// The kernels that `work` asks for on this thread are this object's.
  void take_those_of(const std::function<void()>& work);
  int copy_of(const std::string& binary);

private:
  std::map<const std::string*, int> copies_;
};

/// Calls `prepare(i)` for each i below `count`, on this thread. A call that needs a kernel compiled
/// is cut short and made again, once the kernels of all such calls have compiled side by side.
void prepare_side_by_side(std::size_t count, const std::function<void(std::size_t)>& prepare);

}  // namespace kp::host
