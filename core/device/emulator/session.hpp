// What the emulator has found in this process, and who hears of it. One thread uses it at a time.
#pragma once

#include <kernelpipe/emulator_abi.h>

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include "device/emulator/allocations.hpp"
#include "device/emulator/counters.hpp"
#include "device/emulator/library_image.hpp"
#include "registry/raw_problem.hpp"

namespace kp::host::emulator {

/// A fault with its source lines.
struct Finding {
  FaultKind kind;
  bool is_warning;
  std::string kernel;  ///< empty for host code
  std::vector<SourceLine> lines;
  std::string text;
};

struct CounterRow {
  std::string kernel;
  SourceLine line;
  Space space;
  Counts counts;
};

class Session {
public:
  static Session& current();

  std::set<FaultKind> allowed;
  bool counts_accesses = false;
  /// Set for a whole program, which goes on after a fault. Otherwise an error fails the step.
  std::function<void(const Finding&)> on_finding;
  /// Told the name of each kernel as it starts, and nothing as it ends.
  std::function<void(const std::string&)> on_kernel;
  /// The launch of a step that is under way, whose tensors are global memory.
  const kp_launch_args* step = nullptr;
  Allocations allocations;
  std::recursive_mutex mutex;

  bool is_program() const { return on_finding != nullptr; }

  /// Passes on a fault, unless it is allowed or has been seen at the same lines.
  void report(const Fault& fault, const kp_emulator_launch_args* launch = nullptr);
  /// Throws the errors of a step, if there are any.
  void fail_step_if_wrong();

  void add_counts(const kp_emulator_launch_args& launch, const SiteCounts& counts);
  /// Since it was last called, in the order of the source.
  std::vector<CounterRow> take_counters();

private:
  std::set<std::tuple<FaultKind, bool, std::set<SourceLine>>> seen_;
  std::string errors_;
  std::map<std::string, SiteCounts> counts_;  // by kernel
};

/// While it lives, a plugin's `<<<...>>>` and its calls of the runtime belong to this launch.
class StepScope {
public:
  explicit StepScope(const kp_launch_args& launch) : lock_(plugin_mutex()) {
    Session::current().step = &launch;
  }
  StepScope(const StepScope&) = delete;
  StepScope& operator=(const StepScope&) = delete;
  ~StepScope() { Session::current().step = nullptr; }

private:
  std::scoped_lock<std::recursive_mutex> lock_;
};

std::string kernel_name(const kp_emulator_launch_args& launch);

/// The coordinates of the `index`-th block or thread.
kp_dim3 unflatten(std::uint64_t index, const kp_dim3& size);
inline std::uint64_t volume(const kp_dim3& size) { return std::uint64_t{size.x} * size.y * size.z; }
std::string to_string(const kp_dim3& size);

}  // namespace kp::host::emulator
