#include "pipeline/params.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "pipeline/yaml.hpp"

namespace kp::host {
namespace {

using Kind = Node::Kind;

constexpr std::size_t longest_text = std::size_t{1} << 20U;

struct Reference {
  std::string body;        ///< a name, or arithmetic
  std::size_t length = 0;  ///< of the whole `$name` or `$(...)`; 0 if the text starts with neither
};

Reference reference_at(std::string_view text, const Location& where) {
  if (text.starts_with("$(")) {
    const std::size_t close = closing_parenthesis(text, 1, where);
    if (close == std::string_view::npos) reject(where, "`$(` is never closed");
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
  if (param.stage == Node::Stage::param) return param.formula;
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

class Params::Substitution {
public:
  Substitution(const Params& params, const Extents& extents) : params_(params), extents_(extents) {}

  Node apply(const Node& node) {
    if (node.is(Kind::list)) {
      std::vector<Node> items;
      items.reserve(node.items().size());
      for (const Node& item : node.items()) items.push_back(apply(item));
      return {std::move(items), params_.locate(node.where)};
    }
    if (node.is(Kind::map)) return {apply(node.entries()), params_.locate(node.where)};
    Node result = node;
    result.where = params_.locate(node.where);
    if (node.stage != Node::Stage::written || node.text.find('$') == std::string::npos)
      return result;
    result = replace(result.text, result.where);
    check_weight(weight_ += 1 + (result.text.size() + result.formula.size()) / 64, result.where);
    return result;
  }

private:
  std::vector<Entry> apply(std::span<const Entry> written) {
    std::vector<Entry> entries;
    entries.reserve(written.size());
    bool keys_changed = false;
    for (const Entry& entry : written) {
      if (entry.key.starts_with("x-")) continue;
      Entry& made =
          entries.emplace_back(Entry{entry.key, params_.locate(entry.where), apply(entry.value)});
      if (entry.key.find('$') == std::string::npos) continue;
      made.key = as_word(apply(Node(entry.key, entry.where))).text;
      keys_changed = true;
    }
    if (!keys_changed) return entries;
    std::set<std::string> keys;
    for (const Entry& entry : entries) {
      if (!keys.insert(entry.key).second)
        reject(entry.where, "duplicate key " + in_quotes(entry.key));
    }
    return entries;
  }

  Node replace(std::string_view rest, const Location& where) const {
    if (const Reference whole = reference_at(rest, where);
        whole.length == rest.size() && !rest.empty()) {
      return value_of(whole, where);
    }
    std::string text;
    std::string formula;
    while (!rest.empty()) {
      const Reference reference = reference_at(rest, where);
      if (reference.length == 0) {
        text += rest[0];
        formula += rest[0];
        rest.remove_prefix(rest.starts_with("$$") ? 2 : 1);
        continue;
      }
      const Node value = value_of(reference, where);
      if (!value.is(Kind::scalar)) {
        reject(where, fmt::format("${} is {}, so it cannot be part of a longer value",
                                  reference.body, value.description()));
      }
      text += value.text;
      formula += value.formula;
      if (std::max(text.size(), formula.size()) > longest_text) {
        reject(where, "params make this value longer than the limit of 1 MiB");
      }
      rest.remove_prefix(reference.length);
    }
    Node result(std::move(text), where);
    result.formula = std::move(formula);
    result.stage = Node::Stage::substituted;
    return result;
  }

  Node value_of(const Reference& reference, const Location& where) const {
    if (!is_name(reference.body)) return integer_node(calculate(reference.body, where), where);
    Node value = lookup(reference.body, where);
    value.where = where;
    return value;
  }

  Node sized(const Node& node) const { return extents_ ? with_sizes(node, extents_) : node; }

  Int64 calculate(const std::string& arithmetic, const Location& where) const {
    Formula formula = as_formula(sized(replace(arithmetic, where)));
    for (const auto& [name, term] : formula.names) {
      const Node value = value_of({name}, where);
      const std::optional<Number> number = try_number(sized(value));
      if (!number) {
        reject(where, fmt::format("$(...) takes numbers, but {} is {}", name, value.description()));
      }
      formula.terms[term].value = *number;
    }
    const Number number = evaluate(formula.terms.data(), formula.terms.size());
    if (const auto integer = to_integer(number)) return *integer;
    reject(where, fmt::format("$(...) must give a 64-bit integer, not {}", number.real),
           "// divides and rounds down; for a float write (2 * $name)");
  }

  const Node& lookup(const std::string& name, const Location& where) const {
    if (const Node* value = params_.find(name)) return *value;
    std::vector<std::string> names;
    for (const Params* scope = &params_; scope != nullptr; scope = scope->outer_) {
      for (const auto& [known, value] : scope->values_) names.push_back(known);
    }
    reject(where, "no param " + in_quotes(name) + " is declared before this",
           names.empty() ? "declare it under `params`, or write $$ for a dollar"
                         : suggestion(name, names));
  }

  const Params& params_;
  const Extents& extents_;
  std::size_t weight_ = 0;
};

void Params::declare(const Node* declared, std::span<const Entry> settings) {
  const Extents none;
  Substitution substitution(*this, none);
  if (declared != nullptr) require_map(*declared, "params");
  for (const Entry& entry : declared != nullptr ? declared->entries() : std::span<const Entry>{}) {
    const Node* written = &entry.value;
    for (const Entry& setting : settings) {
      if (setting.key == entry.key) written = &setting.value;
    }
    if (written->is(Kind::null)) {
      reject(locate(entry.where), "param " + in_quotes(entry.key) + " has no value",
             within_ ? "give it one with `with: {" + entry.key + ": ...}`"
                     : "give it one here, or with --set " + entry.key + "=...");
    }
    set(key_name(entry).text, substitution.apply(*written));
  }
  for (const Entry& setting : settings) {
    if (values_.contains(setting.key)) continue;
    std::vector<std::string> names;
    names.reserve(values_.size());
    for (const auto& [known, value] : values_) names.push_back(known);
    reject(setting.where, "the pipeline declares no param " + in_quotes(setting.key),
           suggestion(setting.key, names));
  }
}

void Params::set(const std::string& name, Node value) {
  if (value.is(Kind::scalar)) value.formula = by_value(value);
  value.stage = Node::Stage::param;
  values_[name] = std::move(value);
}

const Node* Params::find(const std::string& name) const {
  if (const auto found = values_.find(name); found != values_.end()) return &found->second;
  return outer_ != nullptr ? outer_->find(name) : nullptr;
}

Location Params::locate(Location where) const {
  if (!where.within) where.within = within_;
  return where;
}

Node Params::substitute(const Node& node, const Extents& extents) const {
  return Substitution(*this, extents).apply(node);
}

Node integer_node(Int64 value, Location where) {
  Node node(fmt::to_string(value), std::move(where));
  if (value < 0) node.formula = "(" + node.text + ")";
  node.stage = Node::Stage::param;
  return node;
}

Entry parse_setting(const std::string& assignment) {
  const Location where = location_named("--set " + assignment);
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) reject(where, "expected name=value");
  const std::string text(trimmed(assignment.substr(equals + 1)));
  const bool bracketed = text.starts_with('[') || text.starts_with('{');
  Node value = bracketed ? parse_yaml(where.file->name, text) : Node(text, where);
  value.folder = std::make_shared<const std::filesystem::path>();
  return {std::string(trimmed(assignment.substr(0, equals))), where, std::move(value)};
}

}  // namespace kp::host
