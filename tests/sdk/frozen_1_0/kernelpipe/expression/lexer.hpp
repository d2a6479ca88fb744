// Splits an expression into numbers, words and symbols.
#pragma once

#include <algorithm>
#include <charconv>
#include <kernelpipe/expression/tree.hpp>
#include <limits>
#include <stdexcept>

namespace kp::expression {

class SyntaxError : public std::runtime_error {
public:
  SyntaxError(const std::string& cause, std::size_t offset)
      : std::runtime_error(cause), offset_(offset) {}
  std::size_t offset() const { return offset_; }

private:
  std::size_t offset_;
};

namespace detail {

struct Token {
  enum class Kind : std::uint8_t { number, word, symbol, end };
  Kind kind;
  std::string_view text;
  std::size_t offset;
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_part(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Takes trailing letters too, so that `2x` is one bad number and not two good tokens.
constexpr std::size_t number_length(std::string_view text) {
  std::size_t n = 1;
  for (; n < text.size(); ++n) {
    const bool signs_exponent =
        (text[n] == '+' || text[n] == '-') && (text[n - 1] == 'e' || text[n - 1] == 'E');
    if (!is_word_part(text[n]) && text[n] != '.' && !signs_exponent) break;
  }
  return n;
}

inline Token next_token(std::string_view text, std::size_t offset) {
  const std::string_view rest = text.substr(offset);
  if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return {Token::Kind::number, rest.substr(0, number_length(rest)), offset};
  }
  if (is_word_part(rest[0])) {
    return {
        Token::Kind::word, {rest.begin(), std::ranges::find_if_not(rest, is_word_part)}, offset};
  }
  for (const std::string_view symbol : {"**", "//", "<=", ">=", "==", "!=", "+", "-", "*", "/", "%",
                                        "^", "<", ">", "(", ")", ","}) {
    if (rest.starts_with(symbol)) return {Token::Kind::symbol, symbol, offset};
  }
  std::size_t length = 1;  // of one UTF-8 character
  while (length < rest.size() && (static_cast<unsigned char>(rest[length]) >> 6U) == 2) ++length;
  std::string cause = "unexpected '" + std::string(rest.substr(0, length)) + "'";
  if (rest[0] == '&' || rest[0] == '|' || rest[0] == '!') cause += "; write and, or, not";
  if (rest[0] == '=') cause += "; compare with ==";
  if (rest[0] == '[') cause += "; read an element with at(u, i, j)";
  throw SyntaxError(cause, offset);
}

inline std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  for (std::size_t at = 0;
       (at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    if (tokens.size() == max_tokens) throw SyntaxError("more than 10,000 tokens", at);
    tokens.push_back(next_token(text, at));
    at += tokens.back().text.size();
  }
  tokens.push_back({Token::Kind::end, "", text.size()});
  return tokens;
}

/// Decimal always, so 010 is ten. An integer too large for int64 becomes a float.
inline Node read_number(const Token& token) {
  std::string digits(token.text);
  std::erase(digits, '_');
  const char* end = digits.data() + digits.size();
  Node node{.offset = token.offset};
  const auto whole = std::from_chars(digits.data(), end, node.integer);
  if (whole.ec == std::errc{} && whole.ptr == end) return node;

  node.op = Op::real;
  const auto real = std::from_chars(digits.data(), end, node.real);
  if (real.ptr != end) {
    throw SyntaxError("'" + std::string(token.text) + "' is not a number", token.offset);
  }
  if (real.ec == std::errc::result_out_of_range) {
    const bool tiny = digits.find('-') != std::string::npos;
    node.real = tiny ? 0 : std::numeric_limits<double>::infinity();
  }
  return node;
}

}  // namespace detail
}  // namespace kp::expression
