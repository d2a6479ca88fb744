// What a step of a trip takes of a GPU: instructions, registers and shared memory.
#pragma once

#include <kernelpipe/abi.h>

#include "layout.hpp"

namespace expr::march::gpu {

/// Of one warp in one step.
struct StepCost {
  double instructions = 0;
  double wavefronts = 0;  ///< cycles of shared memory, which shuffles use too
};

/// The part of the estimate that depends only on the cells a thread has.
struct ThreadCost {
  ThreadCost(const Trip& trip, Int64 cells, const kp_device& device);

  Int64 unroll = 1;  ///< of the interior's steps, so that the queues need not be moved along
  Int64 registers = 0;
  double length = 0;  ///< of one step's code, in instructions
  StepCost interior{}, anywhere{};
};

/// How many blocks a multiprocessor should hold; 0 if the tile does not fit.
Int64 resident_blocks(const Layout& layout, const ThreadCost& cost, const kp_device& device);

}  // namespace expr::march::gpu
