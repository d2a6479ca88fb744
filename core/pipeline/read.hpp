// From a file to a Pipeline.
#pragma once

#include "pipeline/pipeline.hpp"

namespace kp::host {

/// What the command line changes. Each string is `name=value`.
struct Overrides {
  std::vector<std::string> params{};
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::filesystem::path output_folder{};
  /// Applies the file's `x-test` mapping as params, before `params` above.
  bool test_sizes = false;
};

/// The YAML of a pipeline file, before params.
Node load_document(const std::filesystem::path& path);

/// Paths for reading are relative to `folder`.
Pipeline read_pipeline(const Node& document, const std::filesystem::path& folder = {},
                       const Overrides& overrides = {});

Pipeline load_pipeline(const std::filesystem::path& path, const Overrides& overrides = {});

}  // namespace kp::host
