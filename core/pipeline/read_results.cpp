// `outputs` and `expect`.
#include <cmath>

#include "base/text.hpp"
#include "pipeline/sections.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

std::pair<double, double> read_range(const Node& node) {
  if (node.items().size() != 2) reject(node.where, "`range` is a list of two numbers: [low, high]");
  return {as_number(node.items()[0]).real, as_number(node.items()[1]).real};
}

Output read_output(const Word& name, const Node& node, const fs::path& folder) {
  Output output{.name = name, .where = node.where};
  const Node* path = &node;
  if (node.is(Node::Kind::map)) {
    require_keys(node, "an output", {"file", "colormap", "range"});
    path = find(node, "file");
    if (path == nullptr) reject(node.where, "this output needs `file`");
    if (const Node* map = find(node, "colormap"))
      output.image.colormap = lowercase(as_word(*map).text);
    if (const Node* range = find(node, "range")) output.image.range = read_range(*range);
  } else if (!node.is(Node::Kind::scalar)) {
    reject(node.where, "an output is `print`, a path or a mapping, not " + node.description());
  } else if (lowercase(node.text) == "print") {
    return output;
  }
  output.path = folder / as_word(*path).text;
  return output;
}

std::optional<Number> optional_number(const Node& map, std::string_view key) {
  const Node* node = find(map, key);
  if (node == nullptr) return std::nullopt;
  const Number number = as_number(*node);
  if (std::isnan(number.real)) reject(node->where, "this cannot be NaN");
  return number;
}

std::optional<double> read_tolerance(const Node& map, std::string_view key) {
  const std::optional<Number> number = optional_number(map, key);
  if (!number) return std::nullopt;
  if (number->real < 0) reject(find(map, key)->where, "a tolerance cannot be negative");
  return number->real;
}

Expectation read_expectation(const Word& name, const Node& map, const fs::path& folder) {
  if (!map.is(Node::Kind::map)) {
    reject(map.where, "an expectation is a mapping, not " + map.description(),
           "write {value: 7}, {file: golden.npy}, {equals: other} or {min: 0, max: 1}");
  }
  require_keys(map, "an expectation",
               with_file_keys({"value", "file", "equals", "min", "max", "rtol", "atol"}));
  Expectation expectation{.name = name,
                          .min = optional_number(map, "min"),
                          .max = optional_number(map, "max"),
                          .rtol = read_tolerance(map, "rtol"),
                          .atol = read_tolerance(map, "atol")};
  if (const Node* node = find(map, "value")) expectation.value = *node;
  if (const Node* node = find(map, "equals")) expectation.equals = as_name(*node);
  if (find(map, "file") != nullptr) expectation.file = read_file_source(map, folder);
  for (const std::string& key : with_file_keys({})) {
    const Node* node = find(map, key);
    if (node != nullptr && !expectation.file) reject(node->where, "`" + key + "` needs a `file`");
  }
  if (!expectation.value && !expectation.file && !expectation.equals && !expectation.min &&
      !expectation.max) {
    reject(map.where, "this expectation checks nothing", "add value, file, equals, min or max");
  }
  return expectation;
}

}  // namespace

std::vector<Output> read_outputs(const Node& section, const fs::path& output_folder) {
  std::vector<Output> outputs;
  if (!section.is(Node::Kind::map)) {
    if (section.text.find(':') != std::string::npos) require_map(section, "outputs");
    for (const Word& name : read_names(&section))
      outputs.push_back({.name = name, .where = name.where});
  }
  for (const Entry& entry : section.entries()) {
    for (const Node& node : entry.value.one_or_many()) {
      outputs.push_back(read_output(key_name(entry), node, output_folder));
    }
  }
  return outputs;
}

std::vector<Expectation> read_expectations(const Node& section, const fs::path& folder) {
  require_map(section, "expect");
  std::vector<Expectation> expectations;
  for (const Entry& entry : section.entries()) {
    for (const Node& node : entry.value.one_or_many()) {
      expectations.push_back(read_expectation(key_name(entry), node, folder));
    }
  }
  return expectations;
}

}  // namespace kp::host
