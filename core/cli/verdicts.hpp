// What `test` and `plugin check` share: their flags, and the printing of their verdicts.
#pragma once

#include "cli/shared_flags.hpp"
#include "verify/verdict.hpp"

namespace kp::host {

struct VerdictFlags : SharedFlags {
  std::string junit;
  std::string timeout;
  bool require_gpu = false;

  /// `own`, then the flags above and those that choose devices and implementations.
  std::vector<Flag> with_verdict_flags(std::vector<Flag> own);
  /// Fails if a GPU is asked for and there is none.
  TestScope scope() const;

  /// Prints nothing under --json.
  void show(const std::vector<Verdict>& verdicts) const;
  /// Writes the totals and the JUnit file, and gives the exit status.
  Exit conclude(const std::vector<Verdict>& verdicts) const;
};

}  // namespace kp::host
