// Where the text above a table ends and its rows begin.
#pragma once

#include "io/csv/sample.hpp"
#include "io/tensor_file.hpp"

namespace kp::host::csv {

struct Header {
  std::vector<const Row*> lines{};  ///< titles, then the column names if there are any
  std::size_t first_row = 0;        ///< in the sample
  bool is_judged = true;            ///< no key said where it is
  std::vector<std::string> notes{};
};

/// Rejects a line that could as well be a header as a row.
Header find_header(const Lines& lines, const Sample& sample, const TableOptions& options);

/// Whether the first column of the rows from `first_row` on counts up from `start`.
bool rows_count_from(int start, const Sample& sample, std::size_t first_row);

}  // namespace kp::host::csv
