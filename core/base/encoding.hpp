// Text as editors and spreadsheets save it.
#pragma once

#include <string>
#include <string_view>

namespace kp::host {

inline constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

/// Whether text that begins with these four bytes is UTF-16 or UTF-32.
bool is_wide_text(std::string_view start);

/// UTF-8 with \n line ends and no byte-order mark, from UTF-8, UTF-16, UTF-32 or Latin-1 bytes.
std::string decode_text(std::string bytes);

}  // namespace kp::host
