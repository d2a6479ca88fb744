// `params`, and their substitution into the rest of a pipeline.
#pragma once

#include <map>

#include "pipeline/node.hpp"

namespace kp::host {

class Params {
public:
  /// `declared` is the `params` mapping, or null. A later setting wins over an earlier one.
  Params(const Node* declared, const std::vector<Entry>& settings);

  /// A copy in which each $name is replaced: as written in `text`, by value in `formula`.
  Node substitute(const Node& node);

private:
  const Node& lookup(const std::string& name, const Location& where) const;
  Node substitute_scalar(const Node& scalar) const;

  std::map<std::string, Node> values_;
  std::size_t weight_ = 0;
};

/// Reads the `name=value` of --set. A value in brackets is YAML; any other is taken as typed.
Entry parse_setting(const std::string& assignment);

}  // namespace kp::host
