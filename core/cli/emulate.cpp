// A whole CUDA program on the emulator. It runs in a child, which it may crash or never leave.
#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/print.hpp"
#include "cli/verdicts.hpp"
#include "device/emulator/host_compiler.hpp"
#include "device/host_extensions.hpp"
#include "report/emulation.hpp"

/// For the program's hooks.cpp.
extern "C" const kp_host* kp_host_of_program() { return &kp::host::host_services(); }

namespace kp::host {
namespace {

using emulator::FaultKind;

struct EmulateFlags {
  emulator::ProgramSources sources;
  std::vector<std::string> allowed;
  std::vector<std::string> arguments;
  std::string timeout;
  bool counters = false;
  bool json = false;
};

/// The name of the running kernel, which outlasts the child.
using SharedName = std::array<char, 1024>;

void show_finding(const Json& finding) {
  std::fflush(stdout);
  std::fputs(printable(finding_text(finding)).c_str(), stderr);
}

// In the child. It sends each fault as an object, and at the end the counters as a list.
[[noreturn]] void become_program(const std::string& library, const EmulateFlags& flags,
                                 SharedName& kernel, const Send& send) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGALRM}) std::signal(signal, SIG_DFL);
  if (flags.json) dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // so that a crash loses no line
  if (!flags.timeout.empty())
    alarm(static_cast<unsigned>(parse_count(flags.timeout, "--timeout", 1)));

  static const Send tell = send;
  emulator::Session& session = emulator::Session::current();
  session.on_kernel = [&](const std::string& name) {
    kernel[name.copy(kernel.data(), kernel.size() - 1)] = '\0';
  };
  session.on_finding = [&](const emulator::Finding& finding) {
    const Json json = finding_json(finding);
    if (!flags.json) show_finding(json);
    tell(format_json(json));
  };
  std::atexit(
      [] { tell(format_json(counters_json(emulator::Session::current().take_counters()))); });

  void* const program = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (program == nullptr) fail(dlerror());
  auto* const main = reinterpret_cast<int (*)(int, char**, char**)>(dlsym(program, "main"));
  if (main == nullptr) {
    tell(format_json("the program has no `main`"));
    _exit(0);
  }
  std::vector<std::string> words = flags.arguments;
  words.insert(words.begin(), std::filesystem::path(flags.sources.files[0]).replace_extension());
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::exit(main(static_cast<int>(words.size()), arguments.data(), environ));
}

Json accident_of(const ChildResult& child, const std::string& kernel, const EmulateFlags& flags) {
  const bool is_late = child.signal == SIGALRM && !flags.timeout.empty();
  return finding_json({is_late ? FaultKind::timeout : FaultKind::crash,
                       false,
                       kernel,
                       {},
                       fmt::format("the program {}, in {}",
                                   is_late ? "was stopped at the timeout of " + flags.timeout + " s"
                                           : child.ending(),
                                   kernel.empty() ? "host code" : "kernel " + kernel)});
}

std::string summary_of(const Json& faults, int status) {
  const auto counted = [&](const std::string& severity) {
    const auto count = std::ranges::count_if(
        faults, [&](const Json& fault) { return fault["severity"] == severity; });
    return fmt::format("{} {}{}", count, severity, count == 1 ? "" : "s");
  };
  return fmt::format("\nemulator: {}, {}; the program's exit status was {}\n", counted("error"),
                     counted("warning"), status);
}

Exit emulate(const EmulateFlags& flags) {
  emulator::Session::current().allowed = fault_kinds_named(flags.allowed);
  emulator::Session::current().counts_accesses = flags.counters;
  if (!flags.timeout.empty()) parse_count(flags.timeout, "--timeout", 1);
  for (const std::string& file : flags.sources.files) {
    if (std::error_code absent; !std::filesystem::is_regular_file(file, absent))
      reject(location_named(file), "this is not a file", "the program's own arguments go after --");
  }
  const std::string library = emulator::build_program(flags.sources, print_note);

  void* const page =
      mmap(nullptr, sizeof(SharedName), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  SharedName& kernel = *static_cast<SharedName*>(page);
  const ChildResult child =
      run_in_child([&](const Send& send) { become_program(library, flags, kernel, send); },
                   {.silence = std::chrono::years(100), .shares_output = true});

  Json faults = Json::array();
  Json counters = Json::array();
  for (const std::string& text : child.messages) {
    Json message = Json::parse(text);
    if (message.is_string()) reject(location_named(flags.sources.files[0]), message);
    if (message.is_array())
      counters = std::move(message);
    else
      faults.push_back(std::move(message));
  }
  if (child.signal != 0) {
    faults.push_back(accident_of(child, kernel.data(), flags));
    if (!flags.json) show_finding(faults.back());
  }
  const int status = child.signal != 0 ? 128 + child.signal : child.status;
  if (flags.json) {
    print_json({{"exit_status", status}, {"faults", faults}, {"counters", counters}});
  } else {
    print(counters_text(counters));
    std::fflush(stdout);
    std::fputs(summary_of(faults, status).c_str(), stderr);
  }
  const bool has_error =
      std::ranges::any_of(faults, [](const Json& fault) { return fault["severity"] == "error"; });
  return has_error || status != 0 ? Exit::check_failed : Exit::done;
}

}  // namespace

Command emulate_command() {
  const auto flags = std::make_shared<EmulateFlags>();
  return {"emulate",
          "Run a CUDA program with no GPU, and report its faults",
          "  kernelpipe emulate transpose.cu --counters\n"
          "  kernelpipe emulate main.cu kernels.cu -I include -D N=256 -- --its-own-flag",
          {{"FILE", &flags->sources.files, "The program's sources", "", true},
           {"-I", &flags->sources.folders, "Look for headers here too", "DIR"},
           {"-D", &flags->sources.macros, "Define a macro", "NAME=VALUE"},
           {"--counters", &flags->counters,
            "Count each line's requests to memory, and their transactions"},
           {"--allow", &flags->allowed, "Do not report this kind of fault", "KIND"},
           {"--timeout", &flags->timeout, "Stop the program after so long", "SECONDS"},
           {"--json", &flags->json,
            "Print one JSON document on stdout, and the program's output on stderr"}},
          [flags] { return emulate(*flags); },
          &flags->arguments};
}

}  // namespace kp::host
