// What the staged kernel is given.
#pragma once

#include "tuned/job.cuh"
#include "tuned/prefetch.cuh"
#include "tuned/rescale.hpp"
#include "tuned/schedule.cuh"

namespace matmul::staged {

/// An operand where the kernel reads it. All distances are in bytes.
struct Source {
  const char* data;
  Int64 pitch;
  Int64 matrix_size;
};

template <class T>
struct Arguments {
  Source a;
  Source b;
  Job<T> job;
  Rescaling rescaling;
  Schedule schedule;
  Prefetch prefetch;
};

/// The constants of one operand.
struct Side {
  int lines;  ///< of a tile
  bool along_k;
  int copy_bytes;  ///< the most that divides its rows, up to 16
  /// A step ends within a sector, whose rest the next step should find in the L1 cache.
  bool splits_sectors;
};

}  // namespace matmul::staged
