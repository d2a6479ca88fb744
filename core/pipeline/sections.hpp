// The readers of a pipeline's sections, for read.cpp. Params are already substituted.
#pragma once

#include "pipeline/pipeline.hpp"

namespace kp::host {

std::vector<Input> read_inputs(const Node& section, const std::filesystem::path& folder);
std::vector<Step> read_steps(const Node& section);
std::vector<Output> read_outputs(const Node& section, const std::filesystem::path& output_folder);
std::vector<Expectation> read_expectations(const Node& section,
                                           const std::filesystem::path& folder);

/// `form` is a path, or a mapping with one under `file`.
FileSource read_file_source(const Node& form, const std::filesystem::path& folder);
/// `keys`, and those that say how a file is read.
std::vector<std::string> with_file_keys(std::vector<std::string> keys);

}  // namespace kp::host
