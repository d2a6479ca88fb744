// Runs a plan's Transfer actions.
#pragma once

#include "execute/storage.hpp"
#include "ranks/team.hpp"

namespace kp::host {

class Courier {
public:
  Courier(const Plan& plan, Device& device, const Storage& storage, Team& team);

  void perform(const Transfer& transfer);

private:
  std::byte* address(const Transfer::Spot& spot) const;
  void copy(const Transfer& transfer);
  void post();

  const Plan& plan_;
  Device& device_;
  const Storage& storage_;
  Team& team_;
  Memory buffer_;
  const Transfer* unposted_ = nullptr;
  Mark packed_;
};

}  // namespace kp::host
