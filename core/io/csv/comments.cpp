#include "io/csv/comments.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace kp::host::csv {
namespace {

constexpr std::string_view marks = "#%!";

std::string_view first_token(std::string_view text) {
  return text.substr(0, text.find_first_of(" \t,;|"));
}

}  // namespace

bool is_marked(std::string_view line) {
  line = trimmed(line);
  return !line.empty() && marks.find(line[0]) != std::string_view::npos &&
         !is_error_value(first_token(line));
}

bool is_surely_comment(std::string_view line) {
  return is_marked(line) && without_mark(first_token(trimmed(line))).empty();
}

std::string_view without_mark(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of("#%! "), line.size()));
}

bool is_error_value(std::string_view cell) {
  constexpr std::string_view remarks[] = {"#TODO", "#FIXME", "#NOTE", "#WARNING", "#IMPORTANT"};
  if (cell == "#N/A" || cell == "#GETTING_DATA") return true;
  if (cell.size() < 4 || cell[0] != '#' || (cell.back() != '!' && cell.back() != '?')) return false;
  cell.remove_suffix(1);
  const auto is_capital = [](unsigned char c) {
    return std::isupper(c) != 0 || c >= 0x80 || c == '/' || c == '0' || c == '_';
  };
  return std::ranges::all_of(cell.substr(1), is_capital) && std::ranges::count(remarks, cell) == 0;
}

bool is_overflow(std::string_view cell) {
  return cell.size() >= 3 && cell.find_first_not_of('#') == std::string_view::npos;
}

std::string_view without_closing_comment(std::string_view line) {
  std::size_t start = line.size();
  for (const char mark : marks) start = std::min(start, line.substr(0, start).find(mark));
  if (start == line.size() || start == 0 || line.find('"') < start) return line;
  const std::string_view before = line.substr(0, line.find_last_not_of(" \t", start - 1) + 1);
  const bool after_number =
      !before.empty() && before.size() < start &&
      (std::isdigit(static_cast<unsigned char>(before.back())) != 0 || before.back() == '.');
  if (!after_number) return line;

  const std::string_view comment = line.substr(start);
  if (comment[0] == '#') {
    const bool is_cell = is_error_value(first_token(comment)) || is_overflow(trimmed(comment));
    return is_cell ? line : before;
  }
  const std::string_view remark = without_mark(comment);
  const bool is_remark =
      !remark.empty() && std::isalpha(static_cast<unsigned char>(remark[0])) != 0;
  return comment[0] == '!' || is_remark ? before : line;
}

}  // namespace kp::host::csv
