// A bar on stderr for loops that take a while.
#pragma once

#include <chrono>

#include "execute/loop_runner.hpp"

namespace kp::host {

class ProgressBar {
public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  /// Erases the bar.
  ~ProgressBar();

  /// Empty unless stderr is a terminal.
  Progress callback();

private:
  using Clock = std::chrono::steady_clock;

  void update(const Loop& loop, Int64 passes);

  const Loop* loop_ = nullptr;
  Clock::time_point started_;
  Clock::time_point next_drawing_;
  bool drawn_ = false;
};

}  // namespace kp::host
