// Finds things in text that need not be a whole expression, such as the index of a slice.
#pragma once

#include <functional>
#include <optional>

#include "pipeline/scalars.hpp"

namespace kp::host {

/// Where the parenthesis at `open` closes, or npos.
std::size_t closing_parenthesis(std::string_view text, std::size_t open, const Location& where);

/// What stands between the commas, leaving inner parentheses whole.
std::vector<std::string> split_arguments(std::string_view text, const Location& where);

/// The names that an expression mentions, in order and each once: no function, operator or
/// constant.
std::vector<std::string> names_in(std::string_view expression);

/// The extent of a tensor's axis. Nothing leaves the call as it is written.
using Extents = std::function<std::optional<Int64>(const Word& tensor, const Node& axis)>;

/// A copy in which each `size(x, 0)` is a number.
Node with_sizes(const Node& node, const Extents& extents);

}  // namespace kp::host
