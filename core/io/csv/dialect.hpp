// How a table is written: as its input's keys say, and otherwise as its first lines show.
#pragma once

#include "io/csv/sample.hpp"
#include "io/tensor_file.hpp"

namespace kp::host::csv {

struct Dialect {
  char delimiter = ' ';
  Decimal decimal = Decimal::unproven;
  std::int64_t header_line = 0;   ///< the last line of text above the rows; 0 if there is none
  std::int64_t first_line = 0;    ///< of the rows, leaving aside those that start like a comment
  std::size_t width = 0;          ///< the cells on that line
  std::size_t index_columns = 0;  ///< on the left, with no name
  std::size_t named_columns = 0;  ///< up to the last name
  std::vector<std::size_t> picked{};  ///< by `columns`
  bool starts_with_label = false;     ///< the first column is text, and is not read
  std::vector<std::string> notes{};
};

/// Rejects a file whose first lines hold no numbers or can be read in two ways.
Dialect detect_dialect(Lines& lines, const TableOptions& options);

}  // namespace kp::host::csv
