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

struct Input {
  Word name{};
  std::variant<FileSource, GeneratedSource, Node> source{};  ///< a Node holds literal values
  std::optional<DType> dtype{};
  std::optional<Shape> shape{};
  std::optional<Word> like{};
  bool mapped = false;
};

struct OperationStep {
  Word op{};
  std::vector<Word> in{};
  std::vector<Word> out{};
  std::optional<Word> impl{};
  std::optional<Word> config{};
  std::string name{};
  std::vector<Entry> parameters{};
  Location where{};
  std::size_t number = 0;  ///< its place among the file's operation steps, from 0
};

struct Binding {
  Word target{};
  Word source{};
};

struct AssignStep {
  std::vector<Binding> bindings{};
};

struct Step;

struct LoopStep {
  Int64 repeat = 0;
  std::optional<Formula> condition{};
  Word condition_text{};
  bool unmet_is_ok = false;
  std::optional<Word> count{};
  std::vector<Binding> collect{};
  std::vector<Step> steps;
  std::string name{};
  Location where{};
};

struct Step : std::variant<OperationStep, AssignStep, LoopStep> {
  using variant::variant;
};

struct Output {
  Word name{};
  std::optional<std::filesystem::path> path{};  ///< none: print
  ImageOptions image{};
  Location where{};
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

struct Pipeline {
  Location where{};
  std::string description{};
  std::vector<Input> inputs{};
  std::vector<Step> steps{};
  std::vector<Output> outputs{};
  std::vector<Expectation> expectations{};
};

/// The keys of a step that belong to the host, and which no operation may take as a parameter.
const std::vector<std::string>& host_step_keys();

}  // namespace kp::host
