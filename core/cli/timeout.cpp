#include "cli/timeout.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "base/process.hpp"
#include "cli/print.hpp"
#include "cli/verdicts.hpp"

namespace kp::host {
namespace {

// Opening a GPU, compiling and references are no candidate's fault.
constexpr unsigned seconds_of_grace = 10;
constexpr std::string_view command_is_done = "\x1e";

}  // namespace

std::vector<Flag> MeasuringFlags::with_measuring_flags(std::vector<Flag> own) {
  own.push_back(
      {"--timeout", &timeout, "Count a run that takes longer than this as hung", "SECONDS"});
  return with_pipeline_flags(std::move(own));
}

Exit MeasuringFlags::watched(const std::function<Exit(const Watchdog&)>& command) const {
  Watchdog watchdog;
  if (timeout.empty()) return command(watchdog);
  const auto seconds = static_cast<unsigned>(parse_count(timeout, "--timeout", 1));
  const Job attempt = [&](const Send& send) {
    std::signal(SIGINT, SIG_IGN);  // the parent answers, and takes this process with it
    std::signal(SIGALRM, SIG_DFL);
    watchdog.begin = [&](const std::string& stage, bool is_one_run) {
      send(stage);
      alarm(seconds + (is_one_run ? 0 : seconds_of_grace));
    };
    watchdog.begin({}, false);
    const Exit exit = reporting_errors(json, [&] { return command(watchdog); });
    std::fflush(nullptr);
    send(command_is_done);
    _exit(static_cast<int>(exit));
  };
  while (true) {
    const ChildResult child =
        run_in_child(attempt, {.silence = std::chrono::years(100), .shares_output = true});
    const std::string stage = child.messages.empty() ? "" : child.messages.back();
    if (stage == command_is_done) return static_cast<Exit>(child.status);
    const std::string fate =
        child.signal == SIGALRM
            ? fmt::format("hung, and was stopped after the timeout of {} s", seconds)
            : child.ending();
    if (stage.empty() || !watchdog.casualties.emplace(stage, fate).second)
      fail("the work between the timed runs " + fate);
  }
}

}  // namespace kp::host
