// YAML text to a Node, and back.
#pragma once

#include "pipeline/node.hpp"

namespace kp::host {

/// Reads the one document in `source`. Refuses tags, duplicate keys and empty list items.
Node parse_yaml(const std::shared_ptr<const SourceFile>& source);

/// For text that is not a file; `name` stands for it in messages.
Node parse_yaml(std::string name, std::string text);

/// Text that parse_yaml reads back as the same value.
std::string to_yaml(const Node& node);

}  // namespace kp::host
