// From a line to its cells, and from a cell to its number.
#pragma once

#include <kernelpipe/dtype.hpp>
#include <vector>

namespace kp::host::csv {

using Cells = std::vector<std::string_view>;

/// Views into `line`, without their quotes, padding or a closing comment. A space as the delimiter
/// stands for any run of spaces and tabs.
void split_cells(std::string_view line, char delimiter, Cells& cells);

/// The same, where nothing is a comment.
void split_whole_line(std::string_view line, char delimiter, Cells& cells);

/// What points and commas mean within a number.
enum class Decimal : std::uint8_t {
  unproven,  ///< a point, as far as is known, so a comma cannot be read
  point,     ///< 1,234.5
  comma      ///< 1.234,5
};

/// The decimal mark that this cell alone proves: none for 12, 1.234 or 1,234.
Decimal decimal_shown_by(std::string_view cell);

/// Empty, or one of the words for a missing value that pandas, R and Excel write.
bool is_missing(std::string_view cell);

enum class Parsed : std::uint8_t { number, missing, not_a_number, inexact };

/// Stores the cell's value, or NaN for a missing one, at `element`.
Parsed parse_cell(std::string_view cell, Decimal decimal, DType dtype, std::byte* element);

/// Whether the cell reads as a number.
bool is_number(std::string_view cell, Decimal decimal);

}  // namespace kp::host::csv
