// Built on yaml-cpp's events, because its own tree keeps duplicate keys, ignores `<<` and lets
// aliases form cycles.
#include "pipeline/yaml.hpp"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "base/text.hpp"

namespace kp::host {
namespace {

using Kind = Node::Kind;

std::ptrdiff_t unclosed_parentheses(const Node& node) {
  return std::ranges::count(node.text, '(') - std::ranges::count(node.text, ')');
}

// Explicit keys win over merged ones, and earlier merges over later.
Node make_map(const std::vector<Node>& children, const Location& where) {
  std::vector<Entry> entries;
  std::map<std::string, std::int64_t> lines;
  std::span<const Node> merged;
  for (std::size_t i = 0; i + 1 < children.size(); i += 2) {
    const Node& key = children[i];
    if (!key.is(Kind::scalar)) reject(key.where, "a key must be text, not " + key.description());
    if (const auto [first, fresh] = lines.emplace(key.text, key.where.line); !fresh) {
      reject(key.where, "duplicate key " + in_quotes(key.text),
             "it is first given on line " + std::to_string(first->second));
    }
    const Node& value = children[i + 1];
    if (key.text == "<<") {
      merged = value.one_or_many();
    } else {
      // An empty value's own mark is that of the next token.
      entries.push_back({key.text, key.where, value.is(Kind::null) ? Node(key.where) : value});
    }
  }
  std::vector<Entry> all;
  for (const Node& base : merged) {
    require_map(base, "what `<<` merges");
    for (const Entry& entry : base.entries()) {
      if (lines.emplace(entry.key, 0).second) all.push_back(entry);
    }
  }
  std::ranges::move(entries, std::back_inserter(all));
  return {std::move(all), where};
}

class TreeBuilder : public YAML::EventHandler {
public:
  explicit TreeBuilder(std::shared_ptr<const SourceFile> source) : source_(std::move(source)) {}

  Node root;

  Location locate(const YAML::Mark& mark) const {
    return {source_, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1};
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(Node(locate(mark)), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) reject(locate(mark), "this alias is inside its own anchor");
    add(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    refuse_tag(mark, tag);
    Node scalar(value, locate(mark));
    if (tag == "?") refuse_split_call(scalar);
    add(std::move(scalar), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(mark, tag, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(mark, tag, anchor, style);
  }
  void OnSequenceEnd() override {
    Collection list = close();
    for (const Node& item : list.children) {
      if (item.is(Kind::null)) reject(item.where, "a list item here or just above is empty");
    }
    add(Node(std::move(list.children), list.where), list.anchor);
  }
  void OnMapEnd() override {
    const Collection map = close();
    add(make_map(map.children, map.where), map.anchor);
  }

private:
  struct Collection {
    Location where;
    YAML::anchor_t anchor;
    bool in_brackets;
    std::vector<Node> children{};
    std::optional<Location> unclosed_call{};
  };

  // yaml-cpp gives quoted scalars the tag "!" too; only the text tells them from `! done`.
  void refuse_tag(const YAML::Mark& mark, const std::string& tag) const {
    std::string_view rest = source_->text;
    rest.remove_prefix(std::min<std::size_t>(mark.pos, rest.size()));
    if (rest.starts_with('&')) {
      rest = trimmed(rest.substr(std::min(rest.find_first_of(" \t\n"), rest.size())));
    }
    if (tag.empty() || tag == "?" || (tag == "!" && !rest.starts_with('!'))) return;
    reject(locate(mark), "YAML tags are not allowed", "for a negation write `not`; else quote it");
  }

  // Inside brackets YAML cuts `max(x, 0)` at the comma.
  void refuse_split_call(const Node& scalar) {
    if (open_.empty() || !open_.back().in_brackets) return;
    std::optional<Location>& call = open_.back().unclosed_call;
    const std::ptrdiff_t unclosed = unclosed_parentheses(scalar);
    if (unclosed > 0 && !call) call = scalar.where;
    if (unclosed >= 0 || !call) return;
    reject(*call, "unbalanced parenthesis: inside { } or [ ], YAML splits a value at each comma",
           "quote it, as in expr: \"max(x, 0)\"");
  }

  void open(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    refuse_tag(mark, tag);
    check_depth(open_.size() + 1, locate(mark));
    open_.push_back({locate(mark), anchor, style == YAML::EmitterStyle::Flow});
  }

  Collection close() {
    Collection collection = std::move(open_.back());
    open_.pop_back();
    for (const Node& child : collection.children) pending_weight_ -= child.weight();
    return collection;
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      root = std::move(node);
      return;
    }
    check_weight(pending_weight_ += node.weight(), open_.back().where);
    open_.back().children.push_back(std::move(node));
  }

  std::shared_ptr<const SourceFile> source_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t pending_weight_ = 0;
};

bool is_flat(const Node& node) {
  return std::ranges::none_of(node.items(), [](const Node& item) { return item.is(Kind::map); });
}

void emit(YAML::Emitter& out, const Node& node) {
  if (node.is(Kind::list)) {
    out << (is_flat(node) ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const Node& item : node.items()) emit(out, item);
    out << YAML::EndSeq;
  } else if (node.is(Kind::map)) {
    out << YAML::BeginMap;
    for (const Entry& entry : node.entries()) {
      out << YAML::Key << entry.key << YAML::Value;
      emit(out, entry.value);
    }
    out << YAML::EndMap;
  } else if (node.is(Kind::scalar)) {
    out << node.text;
  } else {
    out << YAML::Null;
  }
}

}  // namespace

Node parse_yaml(const std::shared_ptr<const SourceFile>& source) {
  TreeBuilder builder(source);
  if (source->text.find('\0') != std::string::npos) reject({source, 1, 1}, "this is not text");
  std::istringstream text(source->text);
  Node document(Location{source, 1, 1});
  try {
    YAML::Parser parser(text);
    // At a stray comma the parser yields empty documents without end.
    constexpr int most_documents = 8;
    for (int count = 0; parser.HandleNextDocument(builder); ++count) {
      if (count == most_documents) reject(builder.root.where, "unexpected text");
      if (builder.root.is(Kind::null)) continue;
      if (!document.is(Kind::null)) {
        reject(builder.root.where, "a second YAML document starts here; a file holds only one");
      }
      document = builder.root;
    }
  } catch (const YAML::Exception& error) {
    if (const std::size_t at = source->text.find("\u00a0"); at != std::string::npos) {
      const auto line = std::ranges::count(source->text.substr(0, at), '\n') + 1;
      reject(builder.locate(error.mark), "invalid YAML: " + error.msg,
             "line " + std::to_string(line) + " has a no-break space; type a plain one");
    }
    const bool tabs = source->text.find("\n\t") != std::string::npos;
    reject(builder.locate(error.mark), "invalid YAML: " + error.msg,
           tabs ? "indent with spaces, not tabs"
                : "check the indentation and brackets, and quote values that hold `: ` or start "
                  "with a symbol");
  }
  return document;
}

Node parse_yaml(std::string name, std::string text) {
  return parse_yaml(
      std::make_shared<const SourceFile>(SourceFile{std::move(name), std::move(text)}));
}

std::string to_yaml(const Node& node) {
  YAML::Emitter out;
  emit(out, node);
  return std::string(out.c_str()) + "\n";
}

}  // namespace kp::host
