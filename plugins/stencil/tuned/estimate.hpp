// A model of the GPU, good enough to rank plans. Its constants were fitted on Hopper.
#pragma once

#include <kernelpipe/machine.hpp>

#include "tuned/plan.hpp"

namespace stencil {

/// For a tiled kernel that has spilled so much of each thread's registers.
double slowing_by_spills(Int64 bytes);

class Estimator {
public:
  Estimator(const Window& window, const kp_device& device);

  /// What a thread of a tiled kernel needs in order not to spill.
  int registers(const Plan& plan) const;
  /// Instructions in a tiled kernel, which decide how long it takes to compile.
  double code_size(const Plan& plan) const;

  double tiled_cycles(const Plan& plan) const;
  double strips_cycles(const Plan& plan) const;
  double direct_cycles(const Plan& plan, std::size_t spans) const;

private:
  /// What a warp issues.
  struct Work {
    double slots = 0;      ///< cycles of its scheduler
    double transfers = 0;  ///< cycles of its multiprocessor's shared memory
    double stalls = 0;     ///< cycles that it waits
  };

  Work level_work(const Plan& plan) const;
  Work copy_work(const Plan& plan) const;
  double landing_cycles(const Plan& plan) const;
  Work step_work(const Plan& plan, int depth) const;
  /// With so many blocks on a multiprocessor.
  double step_cycles(const Plan& plan, const Work& step, Int64 blocks) const;
  /// On the fullest multiprocessor.
  Int64 blocks_each(const Plan& plan) const;
  double busy_cycles(const Plan& plan, int depth, double memory) const;
  double pass_cycles(const Plan& plan, int depth) const;
  double memory_cycles(double cells_read, double miss_rate) const;

  const Window& window_;
  const kp_device& device_;
  kp::Machine machine_;
  double slots_per_operation_;
};

}  // namespace stencil
