// Which of a launch's earlier accesses are certain to have happened before the running thread's.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "device/emulator/counters.hpp"

namespace kp::host::emulator {

/// One access to memory. Zeroed, it stands for none.
struct Access {
  std::uint32_t time;
  std::uint32_t code;  ///< the return address, from the start of the library
  std::uint16_t thread;
  bool atomic;
};

/// Time ticks at every block start and synchronisation. Blocks run one after another, so a time
/// also tells the block.
class Clock {
public:
  explicit Clock(std::uint32_t threads) : synced_(threads) {}

  std::uint32_t now() const { return now_; }

  void start_block() {
    blocks_.push_back({.start = ++now_});
    barrier_ = now_;
    block_fence_ = 0;
    has_acquired_ = false;
  }
  void pass_barrier() { barrier_ = ++now_; }
  void fence() { blocks_.back().fence = block_fence_ = ++now_; }
  void block_fence() { block_fence_ = ++now_; }
  void acquire() { has_acquired_ = true; }

  /// The `lanes` of the warp that starts at thread `first` learn all that any of them knows.
  void sync_warp(std::uint32_t first, std::uint32_t lanes) {
    ++now_;
    const auto takes_part = [&](std::uint32_t lane) { return (lanes >> lane & 1U) != 0; };
    Lanes merged{};
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      if (!takes_part(lane)) continue;
      std::ranges::transform(merged, synced_[first + lane], merged.begin(), std::ranges::max);
      merged[lane] = now_;
    }
    for (std::uint32_t lane = 0; lane < warp_size; ++lane) {
      if (takes_part(lane)) synced_[first + lane] = merged;
    }
  }

  bool in_this_block(const Access& access) const { return access.time >= blocks_.back().start; }

  /// In this block, and before its latest barrier.
  bool is_before_barrier(const Access& access) const {
    return in_this_block(access) && access.time < barrier_;
  }

  std::uint64_t block_of(const Access& access) const {
    return std::ranges::upper_bound(blocks_, access.time, {}, &Block::start) - blocks_.begin() - 1;
  }

  /// Whether `earlier` happened before what `thread` does now, in whatever order threads run.
  bool precedes(const Access& earlier, std::uint32_t thread) const {
    if (in_this_block(earlier)) {
      if (earlier.thread == thread || earlier.time < barrier_) return true;
      const bool same_warp = earlier.thread / warp_size == thread / warp_size;
      if (same_warp && earlier.time < synced_[thread][earlier.thread % warp_size]) return true;
    }
    return earlier.time == 0 || (has_acquired_ && was_published(earlier));
  }

private:
  using Lanes = std::array<std::uint32_t, warp_size>;
  struct Block {
    std::uint32_t start = 0;
    std::uint32_t fence = 0;
  };

  // A hand-over through a fence and an atomic is taken on trust.
  bool was_published(const Access& access) const {
    const std::uint32_t fence =
        in_this_block(access) ? block_fence_ : blocks_[block_of(access)].fence;
    return access.time < fence || (access.atomic && fence != 0);
  }

  std::uint32_t now_ = 0;
  std::uint32_t barrier_ = 0;
  std::uint32_t block_fence_ = 0;  ///< the latest of any scope
  bool has_acquired_ = false;
  std::vector<Block> blocks_;
  std::vector<Lanes> synced_;  ///< for each thread, when it last met each lane of its warp
};

}  // namespace kp::host::emulator
