#include "io/csv/sample.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "io/csv/comments.hpp"

namespace kp::host::csv {
namespace {

constexpr std::size_t most_sample_lines = 256;
constexpr std::size_t most_sample_bytes = std::size_t{1} << 16U;
constexpr std::size_t most_judged_cells = 1024;

std::span<const std::string_view> judged(const Cells& cells) {
  return {cells.data(), std::min(cells.size(), most_judged_cells)};
}

// A delimiter that cuts every row alike, from a first row with text on. It need not find the most
// numbers: labels such as "Boeing 747 400" hold some too.
bool cuts_evenly(const std::deque<Row>& rows, char delimiter) {
  Cells cells;
  std::size_t width = 0;
  std::size_t cut = 0;
  for (const Row& row : rows) {
    split_cells(row.text, delimiter, cells);
    if (cut == 0 && cells.size() < 2) continue;  // a title
    if (cut++ == 0) width = cells.size();
    if (cells.size() != width) return false;
    if (cut == 1 && std::ranges::none_of(judged(cells), is_word)) return false;
  }
  return cut > 1;
}

// Of the delimiters that occur, the one under which the most of the text is numbers. The order
// settles 1,5;2 and its like.
char detect_delimiter(const std::deque<Row>& rows) {
  char best = ' ';
  std::pair<std::size_t, bool> best_score{};
  Cells cells;
  for (const char delimiter : {';', '\t', '|', ',', ' '}) {
    bool occurs = delimiter == ' ';
    bool rectangular = true;
    std::size_t digits = 0;
    std::size_t width = 0;
    for (const Row& row : rows) {
      split_cells(row.text, delimiter, cells);
      const std::size_t before = digits;
      for (const std::string_view cell : judged(cells)) {
        // 1 234 is two numbers unless something else separates the cells.
        if (!reads_as_number(cell) || (cells.size() == 1 && cell.find(' ') < cell.size())) continue;
        digits += std::ranges::count_if(cell, [](unsigned char c) { return std::isalnum(c); });
      }
      if (digits == before) continue;
      occurs = occurs || cells.size() > 1;
      if (is_heading(cells)) continue;
      rectangular = rectangular && (width == 0 || width == cells.size());
      width = cells.size();
    }
    if (occurs && digits > 0 && delimiter != ' ' && cuts_evenly(rows, delimiter)) return delimiter;
    // Columns lined up with several tabs are ragged until a run of blanks counts as one.
    const bool blanks_may_win = delimiter != ' ' || best == '\t';
    const std::pair score{digits, rectangular && blanks_may_win};
    const bool loses_to_commas = delimiter == ' ' && best == ',' && width < 2;
    if (!occurs || score <= best_score || loses_to_commas) continue;
    best = delimiter;
    best_score = score;
  }
  return best;
}

Sample sample_without(Lines& lines, bool (*is_left_out)(std::string_view)) {
  Sample sample;
  std::deque<Row>& rows = sample.rows;
  std::string comment;
  std::size_t bytes = 0;
  lines.rewind();
  for (Line line; rows.size() < most_sample_lines && lines.next(line);) {
    if (is_left_out(line.text)) {
      if (!without_mark(line.text).empty()) comment = line.text;
      continue;
    }
    rows.push_back({std::string(line.text), line.number, std::exchange(comment, {})});
    bytes += line.text.size();
    if (bytes > most_sample_bytes && rows.size() > 2) break;
  }
  if (!rows.empty() && rows.front().text.size() == 5 && rows.front().text.starts_with("sep=")) {
    sample.delimiter = rows.front().text.back();  // Excel's declaration
    lines.skip_through(rows.front().number);
    rows.pop_front();
  } else {
    sample.delimiter = detect_delimiter(rows);
  }
  for (Row& row : rows) split_cells(row.text, sample.delimiter, row.cells);
  return sample;
}

}  // namespace

Sample take_sample(Lines& lines) {
  Sample sample = sample_without(lines, is_marked);
  const auto has_number = [](const Row& row) {
    return std::ranges::any_of(row.cells, reads_as_number);
  };
  if (std::ranges::any_of(sample.rows, has_number)) return sample;
  // Every row may start with a label such as #1 or #ff8800.
  return sample_without(lines, is_surely_comment);
}

bool reads_as_number(std::string_view cell) {
  return is_number(cell, Decimal::point) || is_number(cell, Decimal::comma);
}

bool is_word(std::string_view cell) {
  if (is_missing(cell) || reads_as_number(cell)) return false;
  const std::size_t digit = cell.find_first_of("0123456789");
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0xe3; };
  if (digit == std::string_view::npos) return !cell.starts_with('#') || cell.size() == 1;
  return std::ranges::any_of(cell.substr(0, digit), is_letter);
}

bool is_heading(const Cells& cells) {
  return std::ranges::count_if(judged(cells), is_word) >
         std::ranges::count_if(judged(cells), reads_as_number);
}

bool is_empty_row(const Cells& cells) {
  return cells.size() != 1 && std::ranges::all_of(cells, &std::string_view::empty);
}

}  // namespace kp::host::csv
