#include "io/csv/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/csv/comments.hpp"

namespace kp::host::csv {
namespace {

bool is_total(std::string_view label) {
  constexpr std::string_view words[] = {"Total", "TOTAL", "total", "Totals", "Grand Total", "Sum"};
  return std::ranges::find(words, label) != std::end(words);
}

}  // namespace

Rows::Rows(std::unique_ptr<InputFile> file, const TableOptions& options)
    : lines_(std::move(file)), dialect_(detect_dialect(lines_, options)) {
  lines_.rewind();
}

bool Rows::next() {
  const std::size_t width = dialect_.width;
  while (lines_.next(line_)) {
    if (line_.number <= dialect_.header_line) continue;
    split_cells(line_.text, dialect_.delimiter, cells_);
    if (is_marked(line_.text) && is_comment()) continue;
    if (is_empty_row(cells_)) {
      if (line_.number > dialect_.first_line) empty_rows_.add(line_.number);
      continue;
    }
    // What looked like a closing comment may be part of a label: "Flat 4 #2".
    if (cells_.size() < width && !dialect_.picked.empty()) {
      split_whole_line(line_.text, dialect_.delimiter, cells_);
    }
    if (dialect_.starts_with_label && is_total(cells_[0])) totals_.add(line_.number);
    if (cells_.size() == width) return true;
    reject(
        locate(cells_.size() > width ? cells_[width] : line_.text.substr(line_.text.size())),
        fmt::format("this row has {} cell{}, but the row on line {} has {}", cells_.size(),
                    cells_.size() == 1 ? "" : "s", dialect_.first_line, width),
        "every row needs the same number of cells; `skip_rows:` passes over lines above the table");
  }
  return false;
}

bool Rows::rest_is_numbers() const {
  const auto is_value = [&](std::size_t column) {
    return column == 0 || is_missing(cells_[column]) || reads_as_number(cells_[column]) ||
           is_overflow(cells_[column]) || is_error_value(cells_[column]);
  };
  if (!dialect_.picked.empty()) return std::ranges::all_of(dialect_.picked, is_value);
  for (std::size_t column = dialect_.index_columns; column < cells_.size(); ++column) {
    if (!is_value(column)) return false;
  }
  return true;
}

// A line that starts with a mark is data if it has the shape of a row, and its first cell is what
// that column could hold: a label among labels, or else a spreadsheet's stand-in for a number.
bool Rows::is_comment() {
  const std::string_view first = cells_[0];
  const bool fits = cells_.size() == dialect_.width && rest_is_numbers();
  if (fits && is_overflow(first)) {
    if (dialect_.width > 1) return false;
    if (!lone_overflow_) lone_overflow_ = locate(first);
    return true;
  }
  if (!without_mark(line_.text).empty()) ++remarks_;
  if (!fits || dialect_.width == 1) return true;

  if (dialect_.starts_with_label && first != "#" && !first.starts_with("# ")) {
    marked_rows_.add(line_.number);
    return false;
  }
  if (dialect_.header_line == 0 && line_.number < dialect_.first_line) return true;
  const std::string_view rest = without_mark(first);
  const bool is_stand_in = dialect_.delimiter != ' ' && first.starts_with('#') && !rest.empty() &&
                           first.find(' ') == std::string_view::npos && !reads_as_number(rest);
  if (!is_stand_in) rowlike_comments_.add(line_.number);
  return !is_stand_in;
}

std::vector<std::string> Rows::conclude() const {
  if (lone_overflow_ && remarks_ == 0) {
    reject(*lone_overflow_,
           "cannot tell whether this is a comment or a number too wide for its column",
           "widen the column and save it again; if it is a comment, write a word after it");
  }
  std::vector<std::string> notes = dialect_.notes;
  const auto note = [&](const Tally& tally, std::string_view what) {
    if (tally.count == 0) return;
    notes.push_back(fmt::format("{}: {}, from line {}", what, tally.count, tally.first_line));
  };
  note(empty_rows_, "empty rows dropped");
  note(totals_, "rows labelled as a total, read as data");
  note(marked_rows_, "rows whose label starts like a comment, read as data");
  note(rowlike_comments_, "comments with the shape of a row, skipped");
  return notes;
}

}  // namespace kp::host::csv
