// Pipeline + Registry -> Plan. Finds every mistake that can be found without running.
#pragma once

#include "base/notes.hpp"
#include "plan/plan.hpp"

namespace kp::host {

struct Distribution {
  Ranks ranks{};
  std::size_t split_from = std::size_t{256}
                           << 10U;    ///< bytes; every rank has a smaller tensor whole
  std::optional<Int64> ghost_rows{};  ///< how deep an exchange may be, to serve many passes
  bool shares_gpus = false;           ///< some GPU serves several ranks in turn
};

struct PlanOptions {
  DeviceInfo device = describe_cpu();
  std::string impl{};  ///< --impl
  bool fuse = true;
  bool use_tuning = true;
  /// Inputs stay intact, so that the plan can run again without a new load.
  bool keep_inputs = false;
  /// Outputs are written straight to the caller's memory where they can be.
  bool borrow_outputs = false;
  /// False for a plan that is only looked at.
  bool must_fit = true;
  bool always_block = false;  ///< even loops that gain nothing by it, so that tests can be small
  /// False where the user was already told that the CPU stands in for a GPU.
  bool note_giving_way = true;
  Distribution distribution{};
  Notes notes = ignore_note;
};

Plan make_plan(Pipeline pipeline, const Registry& registry, const PlanOptions& options = {});

/// True for `tuned` and `cublas` where the operation was built with no GPU code.
bool is_unbuilt_gpu_name(const Operation& operation, const std::string& name);

/// Rejects a lower-case --impl that no operation has.
void check_impl_name(const Registry& registry, const std::string& forced);

/// The outputs that share each file, without data.
std::map<std::filesystem::path, std::vector<NamedTensor>> output_files(const Plan& plan);

}  // namespace kp::host
