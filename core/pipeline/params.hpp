// `params`, and their substitution into the rest of a pipeline.
#pragma once

#include <map>

#include "pipeline/scan.hpp"

namespace kp::host {

/// One scope of params: a file's, a used pipeline's, or those of a pass of `for`.
class Params {
public:
  /// `outer` has the params that this scope does not, and must outlive it. Whatever is substituted
  /// here is marked as lying in `within`.
  explicit Params(const Params* outer = nullptr, std::shared_ptr<const Expansion> within = {})
      : outer_(outer), within_(std::move(within)) {}

  /// `declared` is the `params` mapping, or null. A later setting wins over an earlier one.
  void declare(const Node* declared, std::span<const Entry> settings);
  /// `value` is already substituted.
  void set(const std::string& name, Node value);

  const Node* find(const std::string& name) const;
  const std::shared_ptr<const Expansion>& within() const { return within_; }
  Location locate(Location where) const;

  /// A copy in which each $name is replaced: as written in `text`, by value in `formula`.
  /// `extents` serves `size` inside `$(...)`.
  Node substitute(const Node& node, const Extents& extents = {}) const;

private:
  class Substitution;

  const Params* outer_;
  std::shared_ptr<const Expansion> within_;
  std::map<std::string, Node> values_;
};

/// A whole number, as the value of a param.
Node integer_node(Int64 value, Location where);

/// Reads the `name=value` of --set. A value in brackets is YAML; any other is taken as typed.
Entry parse_setting(const std::string& assignment);

}  // namespace kp::host
