#include <algorithm>

#include "base/text.hpp"
#include "pipeline/sections.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

std::optional<Node> optional_node(const Node& map, std::string_view key) {
  const Node* node = find(map, key);
  return node != nullptr ? std::optional(*node) : std::nullopt;
}

// Rejects the keys that belong to another form of input.
void allow_only(const Node& map, const std::string& form, std::vector<std::string> keys) {
  keys.insert(keys.end(), {"shape", "dtype", "memory"});
  for (const Entry& entry : map.entries()) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    reject(entry.where, in_quotes(entry.key) + " does not go with `" + form + "`",
           "such an input takes " + joined(keys));
  }
}

GeneratedSource read_random(const Node& map, const Node& kind, std::size_t position) {
  const bool normal = as_choice(kind, {"uniform", "normal"}) == 1;
  const char* first = normal ? "mean" : "low";
  const char* second = normal ? "std" : "high";
  allow_only(map, "random: " + lowercase(kind.text), {"random", "like", "seed", first, second});
  const Node* seed = find(map, "seed");
  return {normal ? Generator::Kind::normal : Generator::Kind::uniform, optional_node(map, first),
          optional_node(map, second),
          seed != nullptr ? static_cast<std::uint64_t>(as_integer(*seed)) : position};
}

void read_long_form(Input& input, const Node& map, const fs::path& folder, std::size_t position) {
  require_keys(map, "an input",
               with_file_keys({"file", "fill", "random", "values", "shape", "like", "dtype",
                               "memory", "seed", "low", "high", "mean", "std"}));
  if (find(map, "file") != nullptr) {
    allow_only(map, "file", with_file_keys({"file"}));
    input.source = read_file_source(map, folder);
  } else if (const Node* values = find(map, "values")) {
    allow_only(map, "values", {"values", "like"});
    input.source = *values;
  } else if (const Node* fill = find(map, "fill")) {
    allow_only(map, "fill", {"fill", "like"});
    input.source = GeneratedSource{.first = *fill};
  } else if (const Node* random = find(map, "random")) {
    input.source = read_random(map, *random, position);
  } else {
    reject(map.where, "input " + in_quotes(input.name.text) + " has no source",
           "add one of file, fill, random or values");
  }

  const bool generated = std::holds_alternative<GeneratedSource>(input.source);
  if (const Node* node = find(map, "shape")) input.shape = as_shape(*node, !generated);
  if (const Node* node = find(map, "dtype")) input.dtype = as_dtype(*node);
  if (const Node* node = find(map, "like")) input.like = as_name(*node);
  if (const Node* node = find(map, "memory")) {
    input.mapped = as_choice(*node, {"device", "mapped"}) == 1;
  }
  if (generated && !input.shape && !input.like) {
    reject(map.where, "input " + in_quotes(input.name.text) + " has no shape",
           "add `shape: [4, 4]`, `shape: []` for a scalar, or `like: other`");
  }
}

}  // namespace

Input read_input(const Entry& entry, const fs::path& folder, std::size_t position) {
  Input input{.name = key_name(entry)};
  const Node& node = entry.value;
  if (node.is(Node::Kind::map)) {
    read_long_form(input, node, folder, position);
  } else if (!node.is(Node::Kind::scalar)) {
    reject(node.where,
           "an input is a path, a number, `given` or a mapping, not " + node.description(),
           "write literal data as {values: [1, 2, 3]}");
  } else if (lowercase(node.text) == "given") {
    input.source = Given{};
  } else if (try_number(node)) {
    input.source = node;
    input.dtype = DType::float64;
  } else {
    input.source = read_file_source(node, folder);
  }
  return input;
}

std::vector<Input> read_inputs(const Node& section, const fs::path& folder) {
  require_map(section, "inputs");
  std::vector<Input> inputs;
  for (const Entry& entry : section.entries())
    inputs.push_back(read_input(entry, folder, inputs.size()));
  return inputs;
}

}  // namespace kp::host
