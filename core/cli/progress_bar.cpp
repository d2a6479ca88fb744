#include "cli/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace kp::host {
namespace {

using namespace std::chrono_literals;

constexpr const char* erase_line = "\r\033[K";
constexpr int bar_width = 30;

}  // namespace

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(erase_line, stderr);
}

Progress ProgressBar::callback() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [this](const Loop& loop, Int64 passes) { update(loop, passes); };
}

void ProgressBar::update(const Loop& loop, Int64 passes) {
  const Clock::time_point now = Clock::now();
  if (loop_ != &loop) {
    loop_ = &loop;
    started_ = now;
    next_drawing_ = now + 500ms;
  }
  if (now < next_drawing_ || passes == 0) return;
  next_drawing_ = now + 100ms;
  drawn_ = true;

  const double share = static_cast<double>(passes) / static_cast<double>(loop.repeat);
  const double seconds_left =
      std::chrono::duration<double>(now - started_).count() * (1 / share - 1);
  const std::string bar(static_cast<std::size_t>(share * bar_width), '#');
  const std::string line =
      fmt::format("{}[{:.<{}}] pass {} of {}, {}{:.0f} s left", erase_line, bar, bar_width, passes,
                  loop.repeat, loop.condition ? "at most " : "", seconds_left);
  std::fputs(line.c_str(), stderr);
}

}  // namespace kp::host
