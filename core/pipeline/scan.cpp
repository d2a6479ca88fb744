#include "pipeline/scan.hpp"

#include <algorithm>
#include <kernelpipe/expression/lexer.hpp>

#include "base/text.hpp"

namespace kp::host {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

struct Identifier {
  std::string_view text{};  ///< empty if there are no more
  std::size_t start = 0;
  std::size_t call = nowhere;  ///< the `(` that follows it

  std::size_t end() const { return start + text.size(); }
};

Identifier next_identifier(std::string_view text, std::size_t at) {
  using namespace expression::detail;
  while (at < text.size() && (is_digit(text[at]) || !is_word_part(text[at]))) {
    at += is_digit(text[at]) ? number_length(text.substr(at)) : 1;
  }
  std::size_t end = at;
  while (end < text.size() && is_word_part(text[end])) ++end;
  const std::size_t next = text.find_first_not_of(" \t\r\n", end);
  return {text.substr(at, end - at), at, next != nowhere && text[next] == '(' ? next : nowhere};
}

std::string with_sizes(std::string_view text, const Location& where, const Extents& extents) {
  std::string result;
  std::size_t copied = 0;
  for (Identifier word = next_identifier(text, 0); !word.text.empty();
       word = next_identifier(text, std::max(word.end(), copied))) {
    if (word.text != "size" || word.call == nowhere) continue;
    const std::size_t close = closing_parenthesis(text, word.call, where);
    if (close == nowhere) break;
    const std::vector<std::string> arguments =
        split_arguments(text.substr(word.call + 1, close - word.call - 1), where);
    if (arguments.size() != 2 || !is_name(arguments[0])) continue;
    const Node axis(with_sizes(arguments[1], where, extents), where);
    const std::optional<Int64> extent = extents({arguments[0], where}, axis);
    if (!extent) continue;
    result.append(text.substr(copied, word.start - copied)).append(std::to_string(*extent));
    copied = close + 1;
  }
  return result.append(text.substr(copied));
}

bool mentions_size(const Node& node) {
  return node.text.find("size") != nowhere || std::ranges::any_of(node.items(), mentions_size) ||
         std::ranges::any_of(node.entries(), mentions_size, &Entry::value);
}

}  // namespace

std::size_t closing_parenthesis(std::string_view text, std::size_t open, const Location& where) {
  std::size_t depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (text[at] == '(') check_depth(++depth, where);
    if (text[at] == ')' && --depth == 0) return at;
  }
  return nowhere;
}

std::vector<std::string> split_arguments(std::string_view text, const Location& where) {
  std::vector<std::string> arguments;
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(') at = std::min(closing_parenthesis(text, at, where), text.size() - 1);
    if (text[at] != ',') continue;
    arguments.emplace_back(trimmed(text.substr(start, at - start)));
    start = at + 1;
  }
  arguments.emplace_back(trimmed(text.substr(start)));
  return arguments;
}

std::vector<std::string> names_in(std::string_view expression) {
  std::vector<std::string> names;
  for (Identifier word = next_identifier(expression, 0); !word.text.empty();
       word = next_identifier(expression, word.end())) {
    const bool is_operator = word.text == "and" || word.text == "or" || word.text == "not";
    if (word.call != nowhere || is_operator || named_constant(word.text)) continue;
    if (std::ranges::find(names, word.text) == names.end()) names.emplace_back(word.text);
    if (names.size() > expression::max_tokens) break;
  }
  return names;
}

Node with_sizes(const Node& node, const Extents& extents) {
  if (!mentions_size(node)) return node;
  if (node.is(Node::Kind::list)) {
    std::vector<Node> items;
    for (const Node& item : node.items()) items.push_back(with_sizes(item, extents));
    return {std::move(items), node.where};
  }
  if (node.is(Node::Kind::map)) {
    std::vector entries(node.entries().begin(), node.entries().end());
    for (Entry& entry : entries) entry.value = with_sizes(entry.value, extents);
    return {std::move(entries), node.where};
  }
  Node result = node;
  result.formula = with_sizes(node.formula, node.where, extents);
  result.text =
      node.text == node.formula ? result.formula : with_sizes(node.text, node.where, extents);
  return result;
}

}  // namespace kp::host
