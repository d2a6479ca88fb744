// How a table is written, judged from its first lines.
#pragma once

#include "io/csv/cells.hpp"
#include "io/csv/lines.hpp"

namespace kp::host::csv {

struct Dialect {
  char delimiter = ' ';
  Decimal decimal = Decimal::unproven;
  std::int64_t first_line = 0;    ///< of numbers
  std::size_t index_columns = 0;  ///< on the left, under empty headings
  std::size_t named_columns = 0;  ///< up to the last heading
  std::vector<std::string> notes{};
};

/// Rejects a file whose first lines hold no numbers or can be read in two ways.
Dialect detect_dialect(Lines& lines);

/// A row of nothing but delimiters, as spreadsheets save an empty one.
bool is_empty_row(const Cells& cells);

}  // namespace kp::host::csv
