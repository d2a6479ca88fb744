// The columns that an input's `columns` key asks for.
#pragma once

#include "io/csv/sample.hpp"
#include "io/tensor_file.hpp"

namespace kp::host::csv {

/// The cells of the comment above the row: "# x y" gives x and y.
Cells commented_names(const Row& row, char delimiter);

/// Whether columns are asked for by name, and `cells` has each of those names. A number that is no
/// position in a row of `width` cells is a name, such as a year.
bool names_all(const Cells& cells, const TableOptions& options, std::size_t width);

/// The cells of a row that are asked for by position.
Cells cells_at_positions(const Cells& cells, const TableOptions& options);

/// The position of each column in a row of `width` cells. `names` may be empty, or lack a name for
/// the first column, as R writes it.
std::vector<std::size_t> pick_columns(const Cells& names, const TableOptions& options,
                                      std::size_t width, std::vector<std::string>& notes);

}  // namespace kp::host::csv
