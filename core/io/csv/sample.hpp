// The first lines of a table, from which the way that it is written is judged.
#pragma once

#include <deque>

#include "io/csv/cells.hpp"
#include "io/csv/lines.hpp"

namespace kp::host::csv {

struct Row {
  std::string text;
  std::int64_t number = 0;
  std::string comment_above{};  ///< where numpy.savetxt and many solvers put the column names
  Cells cells{};

  Line line() const { return {text, number}; }
};

struct Sample {
  std::deque<Row> rows{};  ///< which never moves the text that the cells point into
  char delimiter = ' ';
};

/// Splits the first rows that are not comments, by the delimiter that suits them.
Sample take_sample(Lines& lines);

/// With either decimal mark.
bool reads_as_number(std::string_view cell);

/// A mistyped number such as 1.5x or $3, or a date, is no word, and so cannot pass for a heading.
bool is_word(std::string_view cell);

/// Whether there are more words than numbers.
bool is_heading(const Cells& cells);

/// A row of nothing but delimiters, as spreadsheets save an empty one.
bool is_empty_row(const Cells& cells);

}  // namespace kp::host::csv
