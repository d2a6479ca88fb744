// Just enough formatting to write source code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace expr::gpu {

/// Puts `values` in place of $0, $1 and so on, up to $9.
std::string substitute(std::string_view pattern, const std::vector<std::string>& values);

inline std::string as_text(std::string text) { return text; }
inline std::string as_text(long number) { return std::to_string(number); }

/// An object, so that a std::string among its arguments does not bring in std::format.
inline constexpr auto format = [](std::string_view pattern, const auto&... values) {
  return substitute(pattern, {as_text(values)...});
};

/// Adds an item to a list with commas.
inline void append_item(std::string& list, const std::string& item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

}  // namespace expr::gpu
