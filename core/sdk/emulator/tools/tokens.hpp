// Cuts preprocessed C++ into tokens, each of which knows its place in the original source.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace kp::emulator {

/// A word, a number, a literal, `::`, `->`, or one other character: so `>>>` is three.
struct Token {
  std::string_view text;
  std::string_view file;  ///< in quotes, as a line marker has it
  int line = 0;
  bool is_in_system_header = false;

  bool is_word() const {
    return std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_';
  }
  bool operator==(std::string_view other) const { return text == other; }
};

class Tokenizer {
public:
  static std::vector<Token> cut(std::string_view source) { return Tokenizer(source).all(); }

private:
  explicit Tokenizer(std::string_view source) : source_(source) {}

  std::vector<Token> all() {
    std::vector<Token> tokens;
    while (at_ < source_.size()) {
      if (source_[at_] == '#' && (at_ == 0 || source_[at_ - 1] == '\n')) {
        read_directive();
        continue;
      }
      const std::string_view text =
          source_.substr(at_, std::min(end_of_token(), source_.size()) - at_);
      if (std::isspace(peek(at_)) == 0) tokens.push_back({text, file_, line_, is_system_});
      line_ += static_cast<int>(std::count(text.begin(), text.end(), '\n'));
      at_ += text.size();
    }
    return tokens;
  }

  unsigned char peek(std::size_t at) const { return at < source_.size() ? source_[at] : 0; }
  bool is_in_word(std::size_t at) const {
    return std::isalnum(peek(at)) != 0 || peek(at) == '_' || peek(at) > 127;
  }

  // `# 12 "file"` numbers the next line; anything else is a pragma.
  void read_directive() {
    const std::string_view text = source_.substr(at_, source_.find('\n', at_) - at_);
    at_ += text.size();
    const std::size_t quote = text.find('"');
    if (quote == std::string_view::npos || std::isdigit(static_cast<unsigned char>(text[2])) == 0)
      return;
    line_ = static_cast<int>(std::strtol(&text[2], nullptr, 10)) - 1;
    file_ = text.substr(quote, text.rfind('"') + 1 - quote);
    is_system_ = text.find('3', quote + file_.size()) != std::string_view::npos;
  }

  std::size_t end_of_token() const {
    std::size_t end = at_ + 1;
    const char first = source_[at_];
    if (first == '"' || first == '\'') {
      while (end < source_.size() && source_[end] != first && source_[end] != '\n')
        end += source_[end] == '\\' ? 2 : 1;
      return end + 1;
    }
    if (!is_in_word(at_))
      return end + (source_.substr(at_, 2) == "::" || source_.substr(at_, 2) == "->" ? 1 : 0);
    const bool is_number = std::isdigit(peek(at_)) != 0;
    while (is_in_word(end) ||
           (is_number && (peek(end) == '.' || (peek(end) == '\'' && is_in_word(end + 1)))))
      ++end;
    if (peek(end) != '"' || source_[end - 1] != 'R') return end;
    const std::string closing =
        ")" + std::string(source_.substr(end + 1, source_.find('(', end) - end - 1)) + '"';
    const std::size_t close = source_.find(closing, end);
    return close == std::string_view::npos ? source_.size() : close + closing.size();
  }

  std::string_view source_;
  std::size_t at_ = 0;
  std::string_view file_ = "\"\"";
  int line_ = 1;
  bool is_system_ = false;
};

}  // namespace kp::emulator
