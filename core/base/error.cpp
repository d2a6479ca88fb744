#include "base/error.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace kp::host {
namespace {

std::string_view line_of(std::string_view text, std::int64_t line) {
  for (; line > 1; --line) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

// A window round the column, since a generated file may be one enormous line.
std::string excerpt(const Location& location) {
  constexpr std::size_t reach = 80;
  const std::string_view line = line_of(location.file->text, location.line);
  if (line.empty()) return {};
  const std::size_t column =
      std::min<std::size_t>(std::max<std::int64_t>(location.column, 1) - 1, line.size());
  const std::size_t start = column > reach ? column - reach : 0;
  const std::string before = printable(line.substr(start, column - start));
  return fmt::format("{:5} | {}{}\n      | {:{}}^\n", location.line, before,
                     printable(line.substr(column, reach)), "", character_count(before));
}

// From the innermost out, with a recursion's repeats counted.
std::vector<std::pair<std::string, int>> chain_of(const Location& location,
                                                  std::string (*describe)(const Expansion&)) {
  std::vector<std::pair<std::string, int>> links;
  for (const Expansion* at = location.within.get(); at != nullptr; at = at->where.within.get()) {
    std::string text = describe(*at);
    if (text.empty()) continue;
    if (links.empty() || links.back().first != text) links.emplace_back(std::move(text), 0);
    ++links.back().second;
  }
  return links;
}

}  // namespace

Location location_named(std::string name) {
  return {std::make_shared<const SourceFile>(SourceFile{std::move(name), ""})};
}

Error::Error(Exit exit, const std::string& cause, Location location, std::string hint)
    : std::runtime_error(cause),
      exit_(exit),
      location_(std::move(location)),
      hint_(std::move(hint)) {}

std::string Error::report() const {
  std::string text = fmt::format("{}: error: {}\n", to_string(location_), printable(what()));
  if (location_.file && location_.line > 0) text += excerpt(location_);
  if (!hint_.empty()) text += fmt::format("  hint: {}\n", printable(hint_));
  const auto step = [](const Expansion& at) { return at.what + " at " + to_string(at.where); };
  for (const auto& [link, times] : chain_of(location_, step)) {
    text += fmt::format("  {}{}\n", printable(link),
                        times > 1 ? fmt::format(" ({} times)", times) : "");
  }
  return text;
}

Error caught_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {Exit::machine_failed, "out of host memory"};
  } catch (const std::exception& error) {
    return {Exit::machine_failed, error.what()};
  }
}

void reject(const Location& location, const std::string& cause, const std::string& hint) {
  throw Error(Exit::bad_input, cause, location, hint);
}

void fail(const std::string& cause, const std::string& hint) {
  throw Error(Exit::machine_failed, cause, {}, hint);
}

std::string to_string(const Location& location) {
  if (!location.file) return "kernelpipe";
  if (location.line == 0) return location.file->name;
  if (location.column == 0) return fmt::format("{}:{}", location.file->name, location.line);
  return fmt::format("{}:{}:{}", location.file->name, location.line, location.column);
}

std::string use_path(const Location& location) {
  std::vector<std::string> labels;
  for (const auto& [label, times] :
       chain_of(location, [](const Expansion& at) { return at.label; })) {
    labels.insert(labels.begin(), times > 1 ? fmt::format("{}*{}", label, times) : label);
  }
  return joined(labels, "/");
}

}  // namespace kp::host
