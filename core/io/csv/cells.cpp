#include "io/csv/cells.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/csv/comments.hpp"
#include "io/elements.hpp"

namespace kp::host::csv {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view bare(std::string_view cell) {
  while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return cell;
  const std::string_view inside = trimmed(cell.substr(1, cell.size() - 2));
  return inside.empty() ? cell.substr(1, 0) : inside;
}

// The position of the closing quote of a cell that opens with one at `start`, or else `start`.
std::size_t past_quotes(std::string_view line, std::size_t start) {
  if (start == line.size() || line[start] != '"') return start;
  std::size_t end = line.find('"', start + 1);
  while (end != npos && line.substr(end).starts_with("\"\"")) end = line.find('"', end + 2);
  return end == npos ? start : end;
}

// Whether these are digits in groups of three, such as 12,345,678.
bool is_grouped(std::string_view digits, char mark) {
  if (digits.size() < 5 || digits.size() % 4 == 0 || digits[0] == '0') return false;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if ((digits.size() - i) % 4 == 0 ? digits[i] != mark : !is_digit(digits[i])) return false;
  }
  return true;
}

// Microsoft's C library printed 1.#INF, -1.#IND and 1.#QNAN, padded with zeros or rounded as if
// they were digits: 1.#INF00e+000, 1.#QO. The first two both round to 1.#J, which stays an error.
void respell_windows_special(std::string& text) {
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const std::string_view body = std::string_view(text).substr(sign);
  if (!body.starts_with("1.#") && !body.starts_with("1,#")) return;
  const std::string_view word = body.substr(3, body.find_first_of("0e") - 3);
  if (word == "inf") {
    text.replace(sign, npos, "inf");
  } else if (word == "ind" || word == "qnan" || word == "snan" || word == "qnb" || word == "qo" ||
             word == "r") {
    text = "nan";
  }
}

// Fortran's exponents are D and Q, and one of three digits pushes the letter out: 4.5-120.
void respell_fortran_exponent(std::string& text) {
  const std::size_t letter = text.find_first_of("dq");
  if (letter != npos) text[letter] = 'e';
  if (text.size() < 6) return;
  const std::size_t sign = text.size() - 4;
  const bool lacks_letter = (text[sign] == '-' || text[sign] == '+') &&
                            (is_digit(text[sign - 1]) || text[sign - 1] == '.') &&
                            text.find('.') < sign;
  if (lacks_letter) text.insert(sign, "e");
}

// The cell as from_chars wants it, or something that from_chars refuses.
std::string respelled(std::string_view cell, Decimal decimal) {
  constexpr std::pair<std::string_view, std::string_view> typography[] = {
      {"\u2212", "-"}, {"\u2013", "-"}, {"\u00a0", " "},  {"\u202f", " "},
      {"\u2009", " "}, {"\u2019", "'"}, {"\u221e", "inf"}};
  std::string text = lowercase(decode_text(std::string(cell)));
  for (const auto& [fancy, plain] : typography) {
    for (std::size_t at = 0; (at = text.find(fancy, at)) != npos;) {
      text.replace(at, fancy.size(), plain);
    }
  }
  text = trimmed(text);
  if (text == "true" || text == ".true.") return "1";
  if (text == "false" || text == ".false.") return "0";
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  respell_windows_special(text);
  respell_fortran_exponent(text);

  const char mark = decimal == Decimal::comma ? ',' : '.';
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const std::string whole = text.substr(sign, text.find(mark) - sign);
  const char other_mark = decimal == Decimal::comma ? '.' : decimal == Decimal::point ? ',' : '\'';
  for (const char separator : {other_mark, '\'', ' '}) {
    if (!is_grouped(whole, separator)) continue;
    std::string digits = whole;
    std::erase(digits, separator);
    text.replace(sign, whole.size(), digits);
  }
  if (decimal == Decimal::comma) {
    if (text.find('.') != npos) return {};
    std::ranges::replace(text, ',', '.');
  }
  return text;
}

template <class T>
bool read_exactly(std::string_view text, T& value) {
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if constexpr (std::is_floating_point_v<T>) {
    if (error == std::errc::result_out_of_range && end == last) {  // to zero or infinity
      value = static_cast<T>(std::strtold(std::string(text).c_str(), nullptr));
      return true;
    }
  }
  return error == std::errc{} && end == last;
}

template <class T>
Parsed parse_plain(std::string_view text, T& element) {
  if constexpr (is_16_bit<T>) {
    double value = 0;
    if (!read_exactly(text, value)) return Parsed::not_a_number;
    convert(std::as_writable_bytes(std::span(&value, 1)), stored_as(DType::float64),
            reinterpret_cast<std::byte*>(&element),
            std::is_same_v<T, Half> ? DType::float16 : DType::bfloat16);
  } else if (!read_exactly(text, element)) {
    if constexpr (!is_integer<T>) return Parsed::not_a_number;
    long double value = 0;  // holds every int64, however it is spelled: 3.0, 1e+18
    if (!read_exactly(text, value)) return Parsed::not_a_number;
    const bool in_range =
        value >= std::numeric_limits<T>::lowest() && value <= std::numeric_limits<T>::max();
    if (!in_range || static_cast<T>(value) != value) return Parsed::inexact;
    element = static_cast<T>(value);
  }
  return Parsed::number;
}

Parsed parse_plain(std::string_view text, DType dtype, std::byte* element) {
  return visit(dtype,
               [&]<class T>(T) { return parse_plain(text, *reinterpret_cast<T*>(element)); });
}

}  // namespace

void split_cells(std::string_view line, char delimiter, Cells& cells) {
  split_whole_line(without_closing_comment(line), delimiter, cells);
}

void split_whole_line(std::string_view line, char delimiter, Cells& cells) {
  cells.clear();
  const bool by_blanks = delimiter == ' ';
  for (std::size_t start = 0; start <= line.size();) {
    while (start < line.size() && is_blank(line[start]) &&
           (by_blanks || line[start] != delimiter)) {
      ++start;
    }
    if (by_blanks && start == line.size()) return;
    std::size_t end = past_quotes(line, start);
    if (by_blanks) {
      while (end < line.size() && !is_blank(line[end])) ++end;
    } else {
      end = std::min(line.find(delimiter, end), line.size());
    }
    cells.push_back(bare(line.substr(start, end - start)));
    start = end + 1;
  }
}

Decimal decimal_shown_by(std::string_view cell) {
  if (cell.find_first_of(".,") == npos) return Decimal::unproven;
  const bool with_point = is_number(cell, Decimal::point);
  if (with_point == is_number(cell, Decimal::comma)) return Decimal::unproven;
  return with_point ? Decimal::point : Decimal::comma;
}

bool is_missing(std::string_view cell) {
  constexpr std::string_view words[] = {"",     "NA",   "N/A",  "n/a", "#N/A",
                                        "<NA>", "NULL", "null", "None"};
  return std::ranges::find(words, cell) != std::end(words);
}

Parsed parse_cell(std::string_view cell, Decimal decimal, DType dtype, std::byte* element) {
  constexpr std::size_t longest_respelled = 1024;
  if (decimal != Decimal::comma) {
    const Parsed parsed = parse_plain(cell, dtype, element);
    if (parsed != Parsed::not_a_number) return parsed;
  }
  if (is_missing(cell)) {
    return parse_plain("nan", dtype, element) == Parsed::number ? Parsed::missing : Parsed::inexact;
  }
  if (cell.size() > longest_respelled) return Parsed::not_a_number;
  return parse_plain(respelled(cell, decimal), dtype, element);
}

bool is_number(std::string_view cell, Decimal decimal) {
  double value = 0;
  return parse_cell(cell, decimal, DType::float64, reinterpret_cast<std::byte*>(&value)) ==
         Parsed::number;
}

}  // namespace kp::host::csv
