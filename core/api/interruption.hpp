// How a calling program stops a long call, with no signal handler of ours.
#pragma once

#include <chrono>
#include <functional>

namespace kp::host {

/// No std::exception, so that nothing takes it for the failure of a step.
struct Interrupted {};

/// Asks the caller now and then, since that may cost it a lock.
class Interruption {
public:
  static constexpr std::chrono::milliseconds interval{50};

  explicit Interruption(std::function<bool()> is_wanted = {}) : is_wanted_(std::move(is_wanted)) {}

  bool is_possible() const { return is_wanted_ != nullptr; }

  bool is_wanted() {
    if (!is_possible()) return false;
    const auto now = std::chrono::steady_clock::now();
    if (now - last_asked_ < interval) return false;
    last_asked_ = now;
    return is_wanted_();
  }

  void checkpoint() {
    if (is_wanted()) throw Interrupted{};
  }

private:
  std::function<bool()> is_wanted_;
  std::chrono::steady_clock::time_point last_asked_ = std::chrono::steady_clock::now();
};

}  // namespace kp::host
