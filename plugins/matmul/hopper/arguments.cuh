// What the tensor-core kernel is given.
#pragma once

#include "hopper/ptx.cuh"
#include "tuned/job.cuh"
#include "tuned/prefetch.cuh"
#include "tuned/rescale.hpp"
#include "tuned/schedule.cuh"

namespace matmul {

/// An operand as TMA sees it. A tile arrives in boxes whose rows are 128 bytes long:
/// a row for each line if lines run along k, and otherwise a row for each k.
struct Source {
  kp::tma::Map map;
  int lines;
  int box_rows;
  int sharers;             ///< blocks that need the same tile, and so load a part of it each
  unsigned first_sharers;  ///< a bit for each of those that share with the cluster's first block
  int matrices;            ///< in each plane
  bool along_k;
};

/// Results leave each warp in boxes of this many rows by 128 bytes.
inline constexpr int warp_rows = 16;
inline constexpr int box_bytes = warp_rows * 128;
inline constexpr int boxes_per_warp = 2;

template <class T>
struct Arguments {
  Source a;
  Source b;
  kp::tma::Map out;
  bool out_in_boxes;  ///< rows are multiples of 16 bytes, and any c runs along them
  Runs runs;
  Job<T> job;
  Rescaling rescaling;
  Schedule schedule;
  Prefetch prefetch;
};

}  // namespace matmul
