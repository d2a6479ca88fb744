#include "cli/print.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.hpp"

namespace kp::host {
namespace {

bool json_printed = false;
bool notes_are_silenced = false;
bool progress_is_shown = false;

void erase_progress() {
  if (std::exchange(progress_is_shown, false)) std::fputs("\r\033[K", stderr);
}

// Keeps the two streams in order when they lead to one place.
void print_to_stderr(const std::string& text) {
  std::fflush(stdout);
  erase_progress();
  std::fputs(text.c_str(), stderr);
}

}  // namespace

void print(const std::string& text) {
  erase_progress();
  std::fputs(printable(text).c_str(), stdout);
}

void print_progress(std::size_t index, std::size_t count, const std::string& label) {
  const bool in_place = isatty(STDERR_FILENO) != 0;
  const std::string line = fmt::format("[{}/{}] {:.60}", index + 1, count, printable(label));
  print_to_stderr(in_place ? line : line + "\n");
  progress_is_shown = in_place;
}

Exit reporting_errors(bool json, const std::function<Exit()>& command) {
  try {
    const Exit exit = command();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail("cannot write to stdout");
    return exit;
  } catch (const std::exception&) {
    const Error error = caught_error();
    print_error(error);
    if (json && !json_printed) print_json({{"error", error_to_json(error)}});
    return error.exit();
  }
}

void print_json(const Json& document) {
  json_printed = true;
  erase_progress();
  std::puts(format_json(document).c_str());
}

void silence_notes() { notes_are_silenced = true; }

void print_note(const std::string& note) {
  if (notes_are_silenced) return;
  print_to_stderr((note.starts_with("warning: ") ? "" : "note: ") + printable(note) + "\n");
}

void print_error(const Error& error) { print_to_stderr(error.report()); }

}  // namespace kp::host
