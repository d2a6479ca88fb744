// The rows of a table: its lines, without the header, the comments and the empty rows.
#pragma once

#include "io/csv/dialect.hpp"

namespace kp::host::csv {

class Rows {
public:
  Rows(std::unique_ptr<InputFile> file, const TableOptions& options);

  const Dialect& dialect() const { return dialect_; }
  const Location& file() const { return lines_.file(); }
  void rewind() { lines_.rewind(); }

  /// Moves to the next row, and rejects one of another width.
  bool next();
  const Cells& cells() const { return cells_; }
  std::int64_t line_number() const { return line_.number; }
  Location locate(std::string_view cell) const { return lines_.locate(line_, cell); }

  /// What was judged and left out, after one pass over the file. Rejects it if a row may be lost.
  std::vector<std::string> conclude() const;

private:
  struct Tally {
    std::int64_t count = 0;
    std::int64_t first_line = 0;

    void add(std::int64_t line) { first_line = count++ == 0 ? line : first_line; }
  };

  bool is_comment();
  bool rest_is_numbers() const;

  Lines lines_;
  Dialect dialect_;
  Line line_;
  Cells cells_;

  Tally empty_rows_;
  Tally totals_;
  Tally marked_rows_;         ///< that start like a comment
  Tally rowlike_comments_;    ///< that could be rows
  std::int64_t remarks_ = 0;  ///< comments with more than marks
  std::optional<Location> lone_overflow_;
};

}  // namespace kp::host::csv
