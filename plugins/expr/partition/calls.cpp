#include "partition/calls.hpp"

#include <algorithm>
#include <array>
#include <kernelpipe/expression/lexer.hpp>

namespace expr {
namespace {

using kp::expression::detail::Token;
using kp::expression::detail::tokenize;

bool is_logical(std::string_view word) { return word == "and" || word == "or" || word == "not"; }

class CallReplacer {
public:
  CallReplacer(std::string_view text,
               const std::function<std::string(const FunctionCall&)>& replace)
      : text_(text), tokens_(tokenize(text)), replace_(replace) {}

  /// Up to a comma or a closing bracket that is not its own.
  std::string argument() {
    std::string made;
    for (int depth = 0; tokens_[next_].kind != Token::Kind::end;) {
      const Token& token = tokens_[next_];
      if (depth == 0 && (token.text == "," || token.text == ")")) break;
      ++next_;
      depth += token.text == "(" ? 1 : token.text == ")" ? -1 : 0;
      const bool is_call =
          token.kind == Token::Kind::word && !is_logical(token.text) && tokens_[next_].text == "(";
      made.append(made.empty() ? "" : " ").append(is_call ? call(token.text) : token.text);
    }
    return made;
  }

private:
  std::string call(std::string_view function) {
    FunctionCall found{std::string(function), {}, {}};
    while (tokens_[next_++].text != ")") {
      const std::size_t start = tokens_[next_].offset;
      found.arguments.push_back(argument());
      found.written.emplace_back(text_.substr(start, tokens_[next_].offset - start));
    }
    return replace_(found);
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  const std::function<std::string(const FunctionCall&)>& replace_;
  std::size_t next_ = 0;
};

}  // namespace

std::string FunctionCall::text() const {
  std::string made = function + "(";
  for (const std::string& argument : arguments) made.append(argument).append(",");
  made.back() = ')';
  return made;
}

std::string replace_calls(std::string_view expression,
                          const std::function<std::string(const FunctionCall&)>& replace) {
  return CallReplacer(expression, replace).argument();
}

std::vector<std::string> terms_of(std::string_view expression) {
  constexpr std::array<std::string_view, 6> comparisons{"<", "<=", ">", ">=", "==", "!="};
  std::vector<std::string> terms{"+"};
  int depth = 0;
  bool follows_value = false;
  for (const Token& token : tokenize(expression)) {
    const bool is_word_operator = is_logical(token.text);
    if (depth == 0 && (is_word_operator || std::ranges::count(comparisons, token.text) > 0))
      return {"+(" + std::string(expression) + ")"};
    if (depth == 0 && follows_value && (token.text == "+" || token.text == "-"))
      terms.emplace_back();
    terms.back() +=
        is_word_operator ? " " + std::string(token.text) + " " : std::string(token.text);
    depth += token.text == "(" ? 1 : token.text == ")" ? -1 : 0;
    follows_value = token.kind != Token::Kind::symbol || token.text == ")";
  }
  return terms;
}

}  // namespace expr
