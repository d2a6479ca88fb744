#include "pipeline/node.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace kp::host {

Node::Node(std::string written, Location place)
    : where(std::move(place)),
      text(std::move(written)),
      formula(text),
      kind_(Kind::scalar),
      weight_(1 + text.size() / 64) {}

Node::Node(std::vector<Node> items, Location place) : where(std::move(place)), kind_(Kind::list) {
  for (const Node& item : items) adopt(item);
  items_ = std::make_shared<const std::vector<Node>>(std::move(items));
}

Node::Node(std::vector<Entry> entries, Location place) : where(std::move(place)), kind_(Kind::map) {
  for (const Entry& entry : entries) adopt(entry.value);
  entries_ = std::make_shared<const std::vector<Entry>>(std::move(entries));
}

void Node::adopt(const Node& child) {
  weight_ += child.weight_;
  depth_ = std::max(depth_, child.depth_ + 1);
  check_weight(weight_, where);
  check_depth(depth_, where);
}

std::span<const Node> Node::items() const { return items_ ? *items_ : std::span<const Node>{}; }

std::span<const Entry> Node::entries() const {
  return entries_ ? *entries_ : std::span<const Entry>{};
}

std::span<const Node> Node::one_or_many() const {
  return is(Kind::list) ? items() : std::span(this, 1);
}

std::string Node::description() const {
  if (is(Kind::scalar)) return in_quotes(text);
  if (is(Kind::null)) return "an empty value";
  return is(Kind::list) ? "a list" : "a mapping";
}

void check_depth(std::size_t depth, const Location& where) {
  if (depth > max_depth) reject(where, "nesting is deeper than the limit of 64");
}

void check_weight(std::size_t weight, const Location& where) {
  if (weight <= max_nodes) return;
  reject(where, "more than the limit of a million nodes, once aliases and params are expanded",
         "keep large data in a .npy file");
}

const Node* find(const Node& map, std::string_view key) {
  const auto entries = map.entries();
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found == entries.end() ? nullptr : &found->value;
}

std::string meaning_of(const Node& node) {
  std::string text = node.text + '\0' + node.formula + '\0';
  for (const Node& item : node.items()) text += meaning_of(item);
  for (const Entry& entry : node.entries()) text += entry.key + ':' + meaning_of(entry.value);
  return text + ';';
}

void require_map(const Node& node, const std::string& what) {
  if (node.is(Node::Kind::map)) return;
  const bool cramped = node.text.find(':') != std::string::npos;
  reject(node.where, what + " must be a mapping of `key: value`, not " + node.description(),
         cramped ? "YAML needs a space after each colon" : "");
}

void require_keys(const Node& node, const std::string& what, const std::vector<std::string>& keys) {
  require_map(node, what);
  for (const Entry& entry : node.entries()) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    const bool cramped = entry.key.find(':') != std::string::npos;
    reject(entry.where, "unknown key " + in_quotes(entry.key) + " in " + what,
           cramped ? "YAML needs a space after each colon" : suggestion(entry.key, keys));
  }
}

}  // namespace kp::host
