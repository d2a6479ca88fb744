// A YAML value with its place in the file. Aliases and merges are already resolved.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "base/error.hpp"

namespace kp::host {

struct Entry;

/// Copies are cheap: lists and mappings share their children.
class Node {
public:
  enum class Kind : std::uint8_t { null, scalar, list, map };
  /// A $ is read only in what is `written`, and a `param` has a formula that can stand anywhere.
  enum class Stage : std::uint8_t { written, substituted, param };

  Node() = default;
  explicit Node(Location place) : where(std::move(place)) {}
  /// These refuse a value past the limits on nesting and size.
  Node(std::string written, Location place);
  Node(std::vector<Node> items, Location place);
  Node(std::vector<Entry> entries, Location place);

  bool is(Kind kind) const { return kind_ == kind; }
  std::span<const Node> items() const;
  std::span<const Entry> entries() const;
  /// A list's items, or else the node itself: for keys that take one value or several.
  std::span<const Node> one_or_many() const;
  /// Such as "a list", for messages.
  std::string description() const;
  /// Nodes here and below, with long text counting for several.
  std::size_t weight() const { return weight_; }

  Location where;
  std::string text;     ///< of a scalar, with params as written
  std::string formula;  ///< of a scalar, with params by value
  Stage stage = Stage::written;
  /// What a path is relative to, if it was given by --set or `with`.
  std::shared_ptr<const std::filesystem::path> folder;

private:
  void adopt(const Node& child);

  Kind kind_ = Kind::null;
  std::size_t weight_ = 1;
  std::size_t depth_ = 0;
  std::shared_ptr<const std::vector<Node>> items_;
  std::shared_ptr<const std::vector<Entry>> entries_;
};

struct Entry {
  std::string key;
  Location where;
  Node value;
};

inline constexpr std::size_t max_nodes = 1'000'000;
inline constexpr std::size_t max_depth = 64;

void check_depth(std::size_t depth, const Location& where);
void check_weight(std::size_t weight, const Location& where);

/// The value of `key` in a mapping, or null.
const Node* find(const Node& map, std::string_view key);

/// Text that is equal for nodes that mean the same, wherever they are written.
std::string meaning_of(const Node& node);

/// Rejects a node that is not a mapping. `what` names it, as in "an input".
void require_map(const Node& node, const std::string& what);

/// Also rejects any other key, with the nearest valid spelling.
void require_keys(const Node& node, const std::string& what, const std::vector<std::string>& keys);

}  // namespace kp::host
