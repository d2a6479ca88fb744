// The stages of shared memory that pass round between the producer and the consumers. Each has a
// `full` barrier, which TMA completes, and an `empty` one, which the consumers do.
#pragma once

#include "hopper/ptx.cuh"
#include "tuned/plan.hpp"

namespace matmul {

inline constexpr int consumer_warps = 8;
inline constexpr int ring_bytes = 192 * 1024;
inline constexpr int barrier_bytes = 256;

/// A stage holds one step of k: each plane of a's tile, then each plane of b's.
template <int width, int planes, bool b_is_along_k = false, int height = tensor_tile_rows>
class Ring {
public:
  static constexpr int warps = height / 16;  ///< that consume
  static constexpr int a_plane_bytes = height * step_bytes;
  static constexpr int b_plane_bytes =
      kp::round_up(width, b_is_along_k ? 8 : 64) * step_bytes;  // whole boxes
  static constexpr int most_lines_across_k = b_is_along_k || height > width ? height : width;
  static constexpr int b_offset = planes * a_plane_bytes;
  static constexpr int stage_bytes = planes * (a_plane_bytes + b_plane_bytes);
  static constexpr int stages = ring_bytes / stage_bytes;
  static_assert(2 * stages * 8 <= barrier_bytes);

  __device__ Ring(ptx::Address data, ptx::Address barriers, unsigned cluster_blocks)
      : data_(data), barriers_(barriers), cluster_blocks_(cluster_blocks) {}

  /// By one thread. A shared load overwrites the stage in every block of the cluster, so a stage
  /// is empty only when the consumers of all of them have left it.
  __device__ void initialise() const {
    for (int stage = 0; stage < stages; ++stage) {
      kp::tma::barrier_init(full(stage), 1);
      kp::tma::barrier_init(empty(stage), warps * cluster_blocks_);
    }
    kp::tma::publish_barriers();
  }

  __device__ int stage() const { return stage_; }
  __device__ ptx::Address a() const { return data_ + stage_ * stage_bytes; }
  __device__ ptx::Address b() const { return a() + b_offset; }

  __device__ void advance() {
    if (++stage_ < stages) return;
    stage_ = 0;
    parity_ ^= 1;
  }

  /// For a producer. Returns the barrier that its loads must count on.
  __device__ ptx::Address await_empty() const {
    kp::tma::barrier_wait(empty(stage_), parity_ ^ 1);
    return full(stage_);
  }

  /// For a producer that has finished. The other blocks' consumers signal this one's barriers,
  /// which is a fault if it has left; and a meeting of the cluster can overtake their signals.
  __device__ void await_all_empty() {
#pragma unroll 1
    for (int stage = 0; stage < stages; ++stage, advance()) await_empty();
  }

  __device__ void await_full() const { kp::tma::barrier_wait(full(stage_), parity_); }

  /// By a whole consumer warp, once it has finished reading.
  __device__ void release(int stage) const {
    const unsigned lane = threadIdx.x % 32;
    if (lane < cluster_blocks_) kp::tma::barrier_arrive_in(lane, empty(stage));
  }

private:
  __device__ ptx::Address full(int stage) const { return barriers_ + stage * 8; }
  __device__ ptx::Address empty(int stage) const { return full(stages + stage); }

  ptx::Address data_;
  ptx::Address barriers_;
  unsigned cluster_blocks_;
  int stage_ = 0;
  unsigned parity_ = 0;
};

}  // namespace matmul
