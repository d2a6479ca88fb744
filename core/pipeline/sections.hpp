// The readers of a pipeline's sections, for read.cpp and expand/. Params are already substituted.
#pragma once

#include "pipeline/pipeline.hpp"
#include "pipeline/scan.hpp"

namespace kp::host {

enum class StepKind : std::uint8_t { operation, assign, loop, unrolled, branch, use, every, save };

struct UseStep {
  Word pipeline{};
  std::vector<Entry> with{};
  std::vector<Word> in{};
  std::vector<Word> out{};
  std::string name{};
  Location where{};
};

StepKind kind_of_step(const Node& map);
OperationStep read_operation(const Node& map);
AssignStep read_assign(const Node& map);
UseStep read_use(const Node& map);
/// All but its steps.
LoopStep read_loop(const Node& map, const Extents& extents);
LoopStep read_every(const Node& map, const Extents& extents);
SaveStep read_save(const Node& map);
/// One name or a list; none if `node` is null.
std::vector<Word> read_names(const Node* node);

Input read_input(const Entry& entry, const std::filesystem::path& folder, std::size_t position);
std::vector<Input> read_inputs(const Node& section, const std::filesystem::path& folder);
std::vector<Output> read_outputs(const Node& section, const std::filesystem::path& output_folder);
std::vector<Expectation> read_expectations(const Node& section,
                                           const std::filesystem::path& folder);

/// `form` is a path, or a mapping with one under `file`.
FileSource read_file_source(const Node& form, const std::filesystem::path& folder);
/// `keys`, and those that say how a file is read.
std::vector<std::string> with_file_keys(std::vector<std::string> keys);

}  // namespace kp::host
