// The faults of one launch. A loop may meet one a million times, so each is described only once.
#pragma once

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "device/emulator/fault.hpp"

namespace kp::host::emulator {

class FaultLog {
public:
  /// `describe` gives the Fault, and is called only if none of its kind has had these sites.
  template <class Describe>
  void add(FaultKind kind, const Site& site, const Site& other, const Describe& describe) {
    if (seen_.emplace(kind, site, other).second) faults_.push_back(describe());
    if (kind == FaultKind::race) racing_.insert({site, other});
  }

  /// Those since the last call. A missing barrier shows first as a read of unwritten memory, and as
  /// the race that it is once the writer has had its turn; then only the race is kept.
  std::vector<Fault> take() {
    std::erase_if(faults_, [&](const Fault& fault) {
      return fault.kind == FaultKind::unwritten_shared && racing_.contains(fault.events[0].site);
    });
    return std::exchange(faults_, {});
  }

private:
  std::set<std::tuple<FaultKind, Site, Site>> seen_;
  std::set<Site> racing_;
  std::vector<Fault> faults_;
};

}  // namespace kp::host::emulator
