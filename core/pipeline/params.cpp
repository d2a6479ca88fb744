#include "pipeline/params.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "pipeline/scalars.hpp"
#include "pipeline/yaml.hpp"

namespace kp::host {
namespace {

using Kind = Node::Kind;

constexpr std::size_t longest_text = std::size_t{1} << 20U;

struct Reference {
  std::string name;
  std::size_t length = 0;  ///< of the whole `$name` or `$(name)`; 0 if the text starts with neither
};

Reference reference_at(std::string_view text) {
  if (text.starts_with("$(")) {
    const std::size_t close = text.find(')');
    if (close == std::string_view::npos) return {};
    return {std::string(trimmed(text.substr(2, close - 2))), close + 1};
  }
  if (!text.starts_with('$')) return {};
  std::size_t end = 1;
  while (end < text.size() && is_name(std::string("_") + text[end])) ++end;
  const std::string_view name = text.substr(1, end - 1);
  return is_name(name) ? Reference{std::string(name), end} : Reference{};
}

// Parentheses keep `-$a^2` and `2*$b` meaning what they say; a plain name or number needs none.
std::string by_value(const Node& param) {
  if (is_name(param.text) && param.text != "nan") return param.text;
  const std::optional<Number> number = try_number(param);
  if (!number) return "(" + param.formula + ")";
  if (std::isnan(number->real)) return "(0.0/0.0)";
  if (std::isinf(number->real)) return number->real > 0 ? "1e999" : "(-1e999)";
  std::string text = fmt::to_string(number->integer);
  if (!number->is_integer) {
    text = fmt::to_string(number->real);
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
  }
  return text[0] == '-' ? "(" + text + ")" : text;
}

}  // namespace

Params::Params(const Node* declared, const std::vector<Entry>& settings) {
  std::vector<std::string> names;
  if (declared != nullptr) {
    require_map(*declared, "params");
    for (const Entry& entry : declared->entries()) {
      names.push_back(key_name(entry).text);
      const Node* written = &entry.value;
      for (const Entry& setting : settings) {
        if (setting.key == entry.key) written = &setting.value;
      }
      if (written->is(Kind::null)) {
        reject(entry.where, "param " + in_quotes(entry.key) + " has no value",
               "give it one here, or with --set " + entry.key + "=...");
      }
      Node value = substitute(*written);
      if (value.is(Kind::scalar)) value.formula = by_value(value);
      values_[entry.key] = std::move(value);
    }
  }
  for (const Entry& setting : settings) {
    if (values_.contains(setting.key)) continue;
    reject(setting.where, "the pipeline declares no param " + in_quotes(setting.key),
           suggestion(setting.key, names));
  }
}

Node Params::substitute(const Node& node) {
  if (node.is(Kind::list)) {
    std::vector<Node> items;
    for (const Node& item : node.items()) items.push_back(substitute(item));
    return {std::move(items), node.where};
  }
  if (node.is(Kind::map)) {
    std::vector<Entry> entries;
    for (const Entry& entry : node.entries()) {
      if (entry.key.starts_with("x-")) continue;
      entries.push_back({entry.key, entry.where, substitute(entry.value)});
    }
    return {std::move(entries), node.where};
  }
  if (node.text.find('$') == std::string::npos) return node;
  Node result = substitute_scalar(node);
  check_weight(weight_ += 1 + (result.text.size() + result.formula.size()) / 64, node.where);
  return result;
}

const Node& Params::lookup(const std::string& name, const Location& where) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(values_.size());
  for (const auto& [known, value] : values_) names.push_back(known);
  reject(where, "no param " + in_quotes(name) + " is declared before this",
         names.empty() ? "declare it under `params`, or write $$ for a dollar"
                       : suggestion(name, names));
}

Node Params::substitute_scalar(const Node& scalar) const {
  std::string_view rest = scalar.text;
  if (const Reference whole = reference_at(rest); whole.length == rest.size()) {
    Node value = lookup(whole.name, scalar.where);
    value.where = scalar.where;
    return value;
  }
  std::string text;
  std::string formula;
  while (!rest.empty()) {
    const Reference reference = reference_at(rest);
    if (reference.length == 0) {
      if (rest.starts_with("$(")) reject(scalar.where, "`$(` is never closed");
      text += rest[0];
      formula += rest[0];
      rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
      continue;
    }
    const Node& value = lookup(reference.name, scalar.where);
    if (!value.is(Kind::scalar)) {
      reject(scalar.where, fmt::format("${} is {}, so it cannot be part of a longer value",
                                       reference.name, value.description()));
    }
    text += value.text;
    formula += value.formula;
    if (std::max(text.size(), formula.size()) > longest_text) {
      reject(scalar.where, "params make this value longer than the limit of 1 MiB");
    }
    rest.remove_prefix(reference.length);
  }
  Node result(std::move(text), scalar.where);
  result.formula = std::move(formula);
  return result;
}

Entry parse_setting(const std::string& assignment) {
  const Location where = location_named("--set " + assignment);
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) reject(where, "expected name=value");
  const std::string text(trimmed(assignment.substr(equals + 1)));
  const bool bracketed = text.starts_with('[') || text.starts_with('{');
  Node value = bracketed ? parse_yaml(where.file->name, text) : Node(text, where);
  value.from_command_line = true;
  return {std::string(trimmed(assignment.substr(0, equals))), where, std::move(value)};
}

}  // namespace kp::host
