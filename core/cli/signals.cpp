#include "cli/signals.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "execute/frame_writer.hpp"
#include "io/tensor_file.hpp"
#include "registry/raw_problem.hpp"

namespace kp::host {
namespace {

std::array<char, 320> process_prefix{};
bool is_later_rank = false;

void say(const char* text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text, std::strlen(text));
}

// Leaving at once is the only way out of a long kernel; the driver cleans up after the process.
void on_interrupt(int signal) {
  // The main thread must stop making files first, and it holds signals off where it cannot.
  if (syscall(SYS_gettid) != getpid()) {
    syscall(SYS_tgkill, getpid(), getpid(), signal);
    return;
  }
  const bool was_saving = write_queued_frames();
  remove_uncommitted_files();
  if (is_later_rank) {
    sleep(1);  // as soon as one rank has gone, mpirun kills the first, which may still be writing
    _exit(128 + signal);
  }
  say("\nkernelpipe: interrupted; no partial output is left");
  say(was_saving ? ", and the frames so far are saved\n" : "\n");
  _exit(128 + signal);
}

void on_crash(int signal) {
  const char* plugin = running_plugin();
  write_queued_frames();
  remove_uncommitted_files();
  if (plugin == nullptr) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  say("kernelpipe: error: ");
  say(process_prefix.data());
  say("the plugin ");
  say(plugin);
  say(" crashed\n  hint: `kernelpipe plugin check` on it can find a small case that fails\n");
  _exit(static_cast<int>(Exit::machine_failed));
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  if (signal == SIGHUP && action.sa_handler == SIG_IGN) return;  // under nohup
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

// At a second Ctrl-C mpirun leaves, and a second later MPI ends each rank wherever it is.
// PR_SET_PDEATHSIG would also fire when a mere thread of the launcher ends.
void terminate_after(pid_t launcher) {
  while (getppid() == launcher) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  kill(getpid(), SIGTERM);
}

}  // namespace

void handle_signals_as_rank(const std::string& name, const Ranks& ranks) {
  (name + ": ").copy(process_prefix.data(), process_prefix.size() - 1);
  is_later_rank = ranks.own > 0;
  // A lone process may have no launcher but a shell, which it outlives under nohup.
  if (ranks.count > 1) std::thread(terminate_after, getppid()).detach();
}

void install_signal_handlers() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) handle(signal, on_interrupt);
  // The handler needs a stack of its own when the crash is a stack overflow.
  static std::array<char, 1U << 16U> spare_stack;
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) handle(signal, on_crash);
  std::signal(SIGCHLD, SIG_DFL);  // ignoring it is inherited, and would discard children's statuses
  std::signal(SIGXFSZ, SIG_IGN);  // a file-size limit then fails the write, which is reported
}

}  // namespace kp::host
