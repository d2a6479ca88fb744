#include "base/process.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <list>
#include <optional>
#include <thread>

#include "base/error.hpp"

namespace kp::host {
namespace {

using Time = std::chrono::steady_clock;

/// A file in memory. Unlike a pipe it never fills, so the parent need not drain it.
class Mailbox {
public:
  Mailbox() : descriptor_(memfd_create("kernelpipe", MFD_CLOEXEC)) {
    if (descriptor_ < 0)
      fail(fmt::format("cannot make a temporary file: {}", std::strerror(errno)));
  }
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  off_t size() const { return lseek(descriptor_, 0, SEEK_CUR); }

  std::string text() const {
    constexpr off_t most = off_t{64} << 20;
    std::string bytes(static_cast<std::size_t>(std::min(size(), most)), '\0');
    bytes.resize(std::max<ssize_t>(pread(descriptor_, bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

private:
  int descriptor_;
};

class Child {
public:
  Child(const Job& job, bool shares_output) {
    std::fflush(nullptr);
    pid_ = fork();
    if (pid_ < 0) fail(fmt::format("cannot start a process: {}", std::strerror(errno)));
    if (pid_ == 0) become(job, shares_output);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (result_) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  /// Empty while it runs.
  const std::optional<ChildResult>& poll(std::chrono::seconds silence) {
    if (result_) return result_;
    if (const off_t sent = messages_.size(); sent != sent_) {
      sent_ = sent;
      last_heard_ = Time::now();
    }
    const bool hung = Time::now() - last_heard_ > silence;
    if (hung) kill(pid_, SIGKILL);
    int status = 0;
    if (waitpid(pid_, &status, hung ? 0 : WNOHANG) == 0) return result_;
    result_ = {WIFEXITED(status) ? WEXITSTATUS(status) : 0,
               WIFSIGNALED(status) ? WTERMSIG(status) : 0, hung, output_.text()};
    const std::string messages = messages_.text();
    for (std::size_t at = 0, end = 0; (end = messages.find('\0', at)) != std::string::npos;
         at = end + 1) {
      result_->messages.push_back(messages.substr(at, end - at));
    }
    return result_;
  }

private:
  [[noreturn]] void become(const Job& job, bool shares_output) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core_dump{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_dump);
    for (const int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(crash, SIG_DFL);
    if (!shares_output) {
      dup2(output_.descriptor(), STDOUT_FILENO);
      dup2(output_.descriptor(), STDERR_FILENO);
    }
    Exit exit = Exit::done;
    try {
      job([&](std::string_view message) {
        const std::string framed = std::string(message) + '\0';
        if (write(messages_.descriptor(), framed.data(), framed.size()) < 0) fail("cannot report");
      });
    } catch (const Error& error) {
      std::fputs(error.report().c_str(), stderr);
      exit = error.exit();
    } catch (const std::exception& error) {
      std::fputs(error.what(), stderr);
      exit = Exit::machine_failed;
    }
    std::fflush(nullptr);
    _exit(static_cast<int>(exit));
  }

  Mailbox output_;
  Mailbox messages_;
  pid_t pid_ = 0;
  off_t sent_ = 0;
  Time::time_point last_heard_ = Time::now();
  std::optional<ChildResult> result_;
};

}  // namespace

std::string ChildResult::ending() const {
  if (hung) return "hung, and was stopped";
  if (signal != 0) return fmt::format("crashed ({})", strsignal(signal));
  return fmt::format("exited with status {}", status);
}

void run_in_children(const std::vector<Job>& jobs, const ChildLimits& limits,
                     const std::function<void(std::size_t, const ChildResult&)>& on_finished) {
  constexpr std::size_t most_unreported = 128;  // each holds two descriptors
  std::list<Child> children;
  for (std::size_t reported = 0; reported < jobs.size();) {
    std::size_t running = 0;
    for (Child& child : children) running += child.poll(limits.silence) ? 0 : 1;
    const std::size_t next = reported + children.size();
    if (next < jobs.size() && running < limits.at_once && children.size() < most_unreported) {
      children.emplace_back(jobs[next], limits.shares_output);
    } else if (const auto& finished = children.front().poll(limits.silence)) {
      on_finished(reported++, *finished);
      children.pop_front();
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
}

ChildResult run_in_child(const Job& job, const ChildLimits& limits) {
  ChildResult result;
  run_in_children({job}, limits,
                  [&](std::size_t, const ChildResult& finished) { result = finished; });
  return result;
}

ChildResult run_process(const std::vector<std::string>& words) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = const_cast<char*>(words[i].c_str());
  return run_in_child([&](const Send&) {
    execvp(arguments[0], arguments.data());
    _exit(127);
  });
}

}  // namespace kp::host
