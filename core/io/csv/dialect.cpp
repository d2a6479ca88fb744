#include "io/csv/dialect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <deque>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace kp::host::csv {
namespace {

constexpr std::size_t most_sample_lines = 256;
constexpr std::size_t most_sample_bytes = std::size_t{1} << 16U;
constexpr std::size_t most_heading_lines = 16;

struct Row {
  std::string text;
  std::int64_t number = 0;
  Cells cells{};

  Line line() const { return {text, number}; }
};
using Rows = std::deque<Row>;  // which never moves the text that the cells point into

Rows sample(Lines& lines) {
  Rows rows;
  std::size_t bytes = 0;
  for (Line line; rows.size() < most_sample_lines && lines.next(line);) {
    rows.push_back({std::string(line.text), line.number});
    bytes += line.text.size();
    if (bytes > most_sample_bytes && rows.size() > 2) break;
  }
  return rows;
}

bool reads_as_number(std::string_view cell) {
  return is_number(cell, Decimal::point) || is_number(cell, Decimal::comma);
}

// A mistyped number such as 1.5x or $3 is no word, and so cannot pass for a heading.
bool is_word(std::string_view cell) {
  if (is_missing(cell) || reads_as_number(cell)) return false;
  const std::size_t digit = cell.find_first_of("0123456789");
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0xe3; };
  if (digit == std::string_view::npos) return !cell.starts_with('#') || cell.size() == 1;
  return std::ranges::any_of(cell.substr(0, digit), is_letter);
}

bool is_heading(const Cells& cells) {
  return std::ranges::count_if(cells, is_word) > std::ranges::count_if(cells, reads_as_number);
}

// pandas' default column names.
bool counts_from_zero(std::span<const std::string_view> cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  return !cells.empty();
}

// Of the delimiters that occur, the one under which the most of the text is numbers. The order
// settles 1,5;2 and its like.
char detect_delimiter(const Rows& rows) {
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
      for (const std::string_view cell : cells) {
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

Decimal detect_decimal(const Rows& rows, const Dialect& dialect) {
  bool has_comma = false;
  for (const Row& row : rows) {
    for (std::size_t i = dialect.index_columns; i < row.cells.size(); ++i) {
      const Decimal shown = decimal_shown_by(row.cells[i]);
      if (shown != Decimal::unproven) return shown;
      has_comma = has_comma || row.cells[i].find(',') != std::string_view::npos;
    }
  }
  // Spreadsheets separate with semicolons just where the comma is taken.
  return has_comma && dialect.delimiter == ';' ? Decimal::comma : Decimal::unproven;
}

// pandas leaves the corner empty, and its column names may be numbers: ",0,1,2".
bool is_numbered_heading(const Cells& cells, const Cells& below) {
  if (cells.size() < 2 || !cells[0].empty() || below[0].empty()) return false;
  return counts_from_zero(std::span(cells).subspan(1)) || is_word(below[0]);
}

// Under a header of its width, a row with any number is data, and its words are labels or mistakes.
bool is_data_under(const Cells& heading, const Cells& cells) {
  const bool is_header = heading.size() == cells.size() && !heading.back().empty();
  return is_header && std::ranges::any_of(cells, reads_as_number);
}

void read_heading(const Lines& lines, const Row& heading, const Rows& rows, Dialect& dialect) {
  const Cells& names = heading.cells;
  const std::size_t width = rows.front().cells.size();
  dialect.notes.push_back(fmt::format("dropped the header on line {}, {}", heading.number,
                                      in_quotes(decode_text(heading.text))));
  if (dialect.delimiter == ' ') return;  // names may hold spaces

  const auto is_unnamed = [](std::string_view name) {
    return name.empty() || name.starts_with("Unnamed: ");
  };
  const std::size_t named =
      names.rend() - std::find_if_not(names.rbegin(), names.rend(), is_unnamed);
  const Cells& first = rows.front().cells;
  const std::size_t filled =
      first.rend() - std::find_if(first.rbegin(), first.rend(), [](auto c) { return !c.empty(); });
  const auto could_be_one_number = [](const Row& row) { return reads_as_number(row.text); };
  const bool is_title = names.size() == 1 && !std::ranges::all_of(rows, could_be_one_number);
  if (is_title) return;
  if (named > width || names.size() < filled) {
    reject(lines.locate(rows.front().line(), rows.front().text),
           fmt::format("this row has {} cells, but the header on line {} has {}", width,
                       heading.number, names.size()),
           "start a title with #; with decimal commas, separate cells with ; or quote them");
  }
  dialect.named_columns = named;
  dialect.index_columns = std::ranges::find_if_not(names, is_unnamed) - names.begin();
  if (dialect.index_columns > 0 && !first[0].empty()) {
    dialect.notes.emplace_back("dropped the unnamed index column");
  }
}

}  // namespace

bool is_empty_row(const Cells& cells) {
  return cells.size() != 1 && std::ranges::all_of(cells, &std::string_view::empty);
}

Dialect detect_dialect(Lines& lines) {
  Rows rows = sample(lines);
  Dialect dialect;
  if (!rows.empty() && rows.front().text.size() == 5 && rows.front().text.starts_with("sep=")) {
    dialect.delimiter = rows.front().text.back();  // Excel's declaration
    rows.pop_front();
  } else {
    dialect.delimiter = detect_delimiter(rows);
  }
  for (Row& row : rows) split_cells(row.text, dialect.delimiter, row.cells);

  std::vector<const Row*> headings;
  std::size_t first = 0;
  for (; first < rows.size() && headings.size() <= most_heading_lines; ++first) {
    const Cells& cells = rows[first].cells;
    if (is_empty_row(cells)) continue;
    const bool has_below = first + 1 < rows.size() && !rows[first + 1].cells.empty();
    const bool numbered = has_below && is_numbered_heading(cells, rows[first + 1].cells);
    if (!numbered && !is_heading(cells)) break;
    if (!headings.empty() && is_data_under(headings.back()->cells, cells)) break;
    headings.push_back(&rows[first]);
  }
  if (first == rows.size() || headings.size() > most_heading_lines) {
    if (headings.size() < 2) reject(lines.file(), "the file holds no numbers");
    const Cells& cells = headings[1]->cells;
    const auto word = std::ranges::find_if(cells, is_word);
    const std::string_view cell = word == cells.end() ? cells[0] : *word;
    reject(lines.locate(headings[1]->line(), cell),
           in_quotes(decode_text(std::string(cell))) + " is not a number",
           "below its header, a table holds only numbers");
  }

  Rows body;
  for (; first < rows.size(); ++first) {
    Row& row = body.emplace_back(Row{rows[first].text, rows[first].number});
    split_cells(row.text, dialect.delimiter, row.cells);
  }
  dialect.first_line = body.front().number;
  if (headings.size() > 1) {
    dialect.notes.push_back(fmt::format("dropped the text above line {}", headings.back()->number));
  }
  if (!headings.empty()) {
    read_heading(lines, *headings.back(), body, dialect);
  } else if (body.size() > 1 && counts_from_zero(body[0].cells) &&
             body[1].text.find('.') != std::string::npos) {
    dialect.notes.push_back(fmt::format(
        "read line {} as numbers; if it is pandas' column names, save with header=False",
        dialect.first_line));
  }
  dialect.decimal = detect_decimal(body, dialect);
  return dialect;
}

}  // namespace kp::host::csv
