// A pipeline as it is written, whose steps are read only when it is expanded.
#pragma once

#include <filesystem>

#include "pipeline/params.hpp"

namespace kp::host {

/// A file, or an entry of `define`, with its params set.
struct Definition {
  Node document{};
  Params params{};
  std::filesystem::path folder{};     ///< what its paths for reading are relative to
  const Definition* outer = nullptr;  ///< the one that defines it
};

/// Rejects what is not a pipeline of this version, or has an unknown key.
void check_document(const Node& document);

/// The value of `key`, or null. An empty section is the same as none.
const Node* section(const Node& document, std::string_view key);

}  // namespace kp::host
