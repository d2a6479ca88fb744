// Whether to cut k into slices, and for which rows, so that no multiprocessor is left idle.
#pragma once

#include <kernelpipe/machine.hpp>
#include <limits>

#include "tuned/step.hpp"

namespace matmul {

/// A plan with a rough time, in clock cycles.
struct Candidate {
  Plan plan{};
  double cycles = std::numeric_limits<double>::infinity();

  void keep_quicker(const Candidate& other) {
    if (other.cycles < cycles) *this = other;
  }
};

/// A kernel's tiles, in bands of rows that span the result and all its batches.
struct Bands {
  Int64 count;
  Int64 tiles_each;
  Int64 rows_each = 0;
};

/// How a kernel works through one tile.
struct Pace {
  Int64 depth;                ///< of k, in a step
  double step_cycles;         ///< with a multiprocessor to itself
  double tile_cycles;         ///< starting and storing
  double step_latency = 0;    ///< the least that a step takes, however few tiles there are
  Int64 resident = 1;         ///< tiles that share a multiprocessor
  double tile_latency = 0;    ///< of `tile_cycles`, what waiting for steps does not hide
  Int64 rounds = 1;           ///< of a step, of which the last takes only those that it needs
  double restart_cycles = 0;  ///< between one wave of resident tiles and the next

  /// For one multiprocessor to take `tiles` tiles through so much of k.
  double cycles(Int64 tiles, Int64 k) const;
};

class Slicer {
public:
  Slicer(const Step& step, const kp::Problem& problem);

  double launch_cycles() const { return machine_.launch_cycles; }
  double memory_cycles(double bytes) const;
  double reading_cycles() const { return memory_cycles(static_cast<double>(operand_bytes_)); }
  /// As many slices as the workspace has room for, which is at most the operands' size.
  Int64 most_slices(const Plan& plan) const;
  /// No slice is empty, and all but the last are whole steps.
  Plan with_slices(Plan plan, Int64 wanted, Int64 step_depth) const;
  /// `crowded` is the pace once slices have put every multiprocessor to work.
  Candidate quickest(Plan plan, const Bands& bands, const Pace& pace, const Pace& crowded) const;
  Candidate quickest(const Plan& plan, const Bands& bands, const Pace& pace) const {
    return quickest(plan, bands, pace, pace);
  }

private:
  Int64 bytes_per_slice(const Plan& plan) const;

  Product product_;
  Int64 sum_bytes_;
  std::size_t operand_bytes_;
  std::size_t limit_;
  Int64 multiprocessors_;
  kp::Machine machine_;
};

/// The quickest plan. It depends on shapes and the device alone, so results repeat bit for bit.
/// `problem` gives the device, the configuration and the limit on workspace.
Candidate quickest_plan(const Step& step, const kp::Problem& problem);

/// The quickest of the kernels in ../batched, or none.
Candidate quickest_batched_plan(const Step& step, const kp::Problem& problem,
                                std::string_view config);

}  // namespace matmul
