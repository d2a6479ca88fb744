// Child processes, so that a crash or a hang in foreign code ends only the child.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kp::host {

struct ChildResult {
  int status = 0;
  int signal = 0;        ///< the one that ended it, if any
  bool hung = false;     ///< it was killed for its silence
  std::string output{};  ///< stdout and stderr
  std::vector<std::string> messages{};

  bool succeeded() const { return status == 0 && signal == 0; }
  /// Such as "crashed (Segmentation fault)".
  std::string ending() const;
};

/// Sends a message to the parent, where it arrives even if the child then crashes.
using Send = std::function<void(std::string_view)>;
using Job = std::function<void(const Send&)>;

struct ChildLimits {
  std::size_t at_once = 1;
  std::chrono::seconds silence{60};  ///< the longest wait for a child's next message
  bool shares_output = false;        ///< it writes to this process's stdout and stderr
};

/// Runs each job in a fork of this process, which must not yet have used CUDA or OpenMP.
/// `on_finished` gets the results in the order of the jobs.
void run_in_children(const std::vector<Job>& jobs, const ChildLimits& limits,
                     const std::function<void(std::size_t, const ChildResult&)>& on_finished);
ChildResult run_in_child(const Job& job, const ChildLimits& limits = {});

/// Runs a program found on the PATH. The status is 127 if there is none.
ChildResult run_process(const std::vector<std::string>& words);

}  // namespace kp::host
