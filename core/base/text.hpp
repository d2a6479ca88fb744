// Small string helpers for messages and names.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kp::host {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);
std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ");
std::vector<std::string> split(std::string_view text, char separator);

/// True for `[A-Za-z_][A-Za-z0-9_]*`.
bool is_name(std::string_view text);

/// Control characters other than newlines become spaces, so a file cannot drive the terminal.
std::string printable(std::string_view text);
std::size_t character_count(std::string_view utf8);

/// In single quotes, and cut short if long.
std::string in_quotes(std::string_view text);

/// The one of `known` that `word` is most likely a slip for, if any is near.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& known);

/// "did you mean 'x'?" if one of `known` is near `word`, and otherwise a list of them.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// Such as "1.5 GiB".
std::string format_bytes(double bytes);
/// Such as "12.3 us".
std::string format_milliseconds(double milliseconds);

}  // namespace kp::host
