// Comments, and the rows of data that start like one.
#pragma once

#include <string_view>

namespace kp::host::csv {

/// Whether the line starts with #, % or !.
bool is_marked(std::string_view line);

/// A mark and then a blank, which no label or error value starts with.
bool is_surely_comment(std::string_view line);

std::string_view without_mark(std::string_view line);

/// What a spreadsheet shows in place of a number, in any language: #DIV/0!, #NAME?, #WERT!.
bool is_error_value(std::string_view cell);

/// The ######## of a column that is too narrow for its number.
bool is_overflow(std::string_view cell);

/// Cuts the comment from "1 2 # note", but leaves "Run #,x", "5 %" and quoted cells whole.
std::string_view without_closing_comment(std::string_view line);

}  // namespace kp::host::csv
