// Runs a plan's Combine actions, on the host and a piece at a time.
#pragma once

#include "execute/storage.hpp"
#include "ranks/team.hpp"

namespace kp::host {

class Combiner {
public:
  Combiner(const Plan& plan, Device& device, const Storage& storage, Team& team);

  /// Waits for the device.
  void perform(const Combine& combine);

private:
  /// Valid until the next call.
  Tensor fetch(ValueId part, Int64 first, Int64 count);
  template <class Total>
  void total(const Combine& combine, Int64 first, const Tensor& result);
  void overlay(const Combine& combine, Int64 first, const Tensor& result);

  const Plan& plan_;
  Device& device_;
  const Storage& storage_;
  Team& team_;
  Memory part_;
  Memory totals_;
  Memory result_;
};

}  // namespace kp::host
