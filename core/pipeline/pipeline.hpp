// A pipeline as plain data with source positions. Nothing here knows any operation.
#pragma once

#include <filesystem>
#include <variant>

#include "base/generator.hpp"
#include "io/tensor_file.hpp"
#include "pipeline/scalars.hpp"

namespace kp::host {

struct FileSource {
  std::filesystem::path path{};
  std::optional<std::string> key{};
  Location where{};
  TableOptions table{};
  std::optional<std::filesystem::path> folder{};  ///< what `path` was written relative to

  /// For reading it as the tensor `name`.
  ReadOptions reading(const std::string& name) const {
    return {.key = key, .default_key = name, .mention = where, .table = table};
  }
};

/// A constant or random input. Its numbers stay nodes, since their meaning depends on the dtype.
struct GeneratedSource {
  Generator::Kind kind = Generator::Kind::fill;
  std::optional<Node> first{};   ///< fill, low or mean
  std::optional<Node> second{};  ///< high or std
  std::uint64_t seed = 0;
};

/// Comes from `use`, --input or a calling program.
struct Given {};

/// An array of the calling program's. Without `values`, each call lends its own memory.
struct Supplied {
  TensorType type{};
  std::optional<HostTensor> values{};
};

struct Input {
  Word name{};
  std::variant<FileSource, GeneratedSource, Node, Given, Supplied>
      source{};  ///< a Node holds values
  std::optional<DType> dtype{};
  std::optional<Shape> shape{};
  std::optional<Word> like{};
  bool mapped = false;

  /// Its float64 is then implied, not written.
  bool is_bare_number() const {
    return std::holds_alternative<Node>(source) && std::get<Node>(source).is(Node::Kind::scalar);
  }
};

/// The input with what its `like` supplies spelled out.
Input modelled_on(Input input, const TensorType& model);

struct OperationStep {
  Word op{};
  std::vector<Word> in{};
  std::vector<Word> out{};
  std::optional<Word> impl{};
  std::optional<Word> config{};
  std::string name{};
  std::vector<Entry> parameters{};
  Location where{};
  std::size_t number = 0;  ///< its place among the expanded operation steps, from 0
};

struct Binding {
  Word target{};
  Word source{};
};

struct AssignStep {
  std::vector<Binding> bindings{};
  bool returns = false;  ///< it ends a `use`, and so may pass on what can only be an output
};

struct Output {
  Word name{};
  std::optional<std::filesystem::path> path{};  ///< none: print
  ImageOptions image{};
  Location where{};
};

/// Its paths are as written, and so relative to Pipeline::output_folder.
struct SaveStep {
  std::vector<Output> outputs{};
};

struct Step;

struct LoopStep {
  Int64 repeat = 0;
  Int64 every = 0;  ///< if not 0, this is an `every`: a loop of one pass that does not always run
  std::optional<Formula> condition{};
  Word condition_text{};
  bool unmet_is_ok = false;
  std::optional<Word> count{};
  std::vector<Binding> collect{};
  std::vector<Step> steps;
  std::string name{};
  Location where{};
};

/// An `if` over scalars. Any other is decided by expansion.
struct BranchStep {
  Formula condition{};
  Word condition_text{};
  std::vector<Step> steps;
  std::vector<Step> otherwise;
  std::string name{};
  Location where{};
};

struct Step : std::variant<OperationStep, AssignStep, LoopStep, BranchStep, SaveStep> {
  using variant::variant;
};

struct Expectation {
  Word name{};
  std::optional<Node> value{};
  std::optional<FileSource> file{};
  std::optional<Word> equals{};
  std::optional<Number> min{};
  std::optional<Number> max{};
  std::optional<double> rtol{};
  std::optional<double> atol{};
};

/// A file that a `use` names.
struct UsedFile {
  std::shared_ptr<const SourceFile> user{};
  std::string written{};
  Node document{};
};

struct Definition;

/// Its steps are in `source`, as written, until it is expanded, and then in `steps`.
struct Pipeline {
  Location where{};
  std::string description{};
  std::vector<Input> inputs{};
  std::vector<Step> steps{};
  std::vector<Output> outputs{};
  std::vector<Expectation> expectations{};
  std::filesystem::path output_folder{};
  std::shared_ptr<const Definition> source{};
  std::vector<UsedFile> used_files{};
};

/// Each name under `outputs` once, in order.
std::vector<std::string> output_names(const Pipeline& pipeline);

/// Rejects a name that no input has.
Input& input_named(Pipeline& pipeline, const Word& name);

/// In order, however deep.
std::vector<const OperationStep*> operations_in(const std::vector<Step>& steps);

/// For a step that needs the shape of what `while` collects.
[[noreturn]] void reject_ragged(const Word& name);

/// The keys of a step that belong to the host, and which no operation may take as a parameter.
const std::vector<std::string>& host_step_keys();

}  // namespace kp::host
