#include "pipeline/read.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/paths.hpp"
#include "pipeline/definition.hpp"
#include "pipeline/sections.hpp"
#include "pipeline/yaml.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_bytes = std::size_t{16} << 20U;
constexpr Int64 format_version = 1;

// In pieces, because a pipe has no size to ask for.
std::string read_bounded(const fs::path& path) {
  const Location where = location_named(path.string());
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) reject(where, "this is a folder, not a pipeline file");
  std::ifstream file(path, std::ios::binary);
  if (!file) reject(where, fmt::format("cannot open the pipeline: {}", std::strerror(errno)));
  remember_input(path);
  std::string bytes;
  std::array<char, 1U << 16U> piece{};
  while (file.read(piece.data(), piece.size()).gcount() > 0) {
    bytes.append(piece.data(), file.gcount());
    if (bytes.size() > max_file_bytes) {
      reject(where, "the pipeline file is larger than the limit of 16 MiB",
             "keep large data in a .npy file");
    }
  }
  return bytes;
}

// Comes before the check of keys: a newer file may well have keys that this release lacks.
void check_version(const Node& document) {
  const Node* node = section(document, "version");
  if (node == nullptr || as_integer(*node) == format_version) return;
  reject(node->where,
         fmt::format("this is a version {} pipeline, and this kernelpipe reads version {}",
                     as_integer(*node), format_version));
}

std::shared_ptr<const Definition> with_params(const Node& document, const fs::path& folder,
                                              const Overrides& overrides) {
  std::vector<Entry> settings;
  if (const Node* sizes = section(document, "x-test"); sizes != nullptr && overrides.test_sizes) {
    require_map(*sizes, "x-test");
    settings.assign(sizes->entries().begin(), sizes->entries().end());
  }
  for (const std::string& text : overrides.params) settings.push_back(parse_setting(text));
  Definition source{.document = document, .folder = folder};
  source.params.declare(section(document, "params"), settings);
  return std::make_shared<const Definition>(std::move(source));
}

// The sections that are read at once, with params put in.
Node outside_steps(const Definition& source) {
  std::vector entries(source.document.entries().begin(), source.document.entries().end());
  std::erase_if(entries, [](const Entry& entry) {
    return entry.key == "params" || entry.key == "define" || entry.key == "steps";
  });
  return source.params.substitute({std::move(entries), source.document.where});
}

Binding split_flag(const char* flag, const std::string& text) {
  const Location where = location_named(fmt::format("{} {}", flag, text));
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size()) reject(where, "expected name=path");
  return {{text.substr(0, equals), where}, {text.substr(equals + 1), where}};
}

void replace_input(Pipeline& pipeline, const Binding& flag) {
  Input& input = input_named(pipeline, flag.target);
  FileSource file{.path = flag.source.text, .where = flag.source.where};
  const auto* old = std::get_if<FileSource>(&input.source);
  if (old != nullptr && take_same_keys(old->path, file.path)) {
    file.key = old->key;
    file.table = old->table;
  }
  remember_input(file.path);
  if (input.is_bare_number()) input.dtype.reset();
  input = {.name = input.name, .source = file, .dtype = input.dtype, .mapped = input.mapped};
}

// The flags for a name replace the files that the pipeline gives it; `print` stays.
void replace_outputs(Pipeline& pipeline, const std::vector<std::string>& flags) {
  std::vector<Output> added;
  for (const std::string& text : flags) {
    const Binding flag = split_flag("--output", text);
    Output& output = added.emplace_back(Output{.name = flag.target, .where = flag.source.where});
    if (flag.source.text == "print") continue;
    output.path = flag.source.text;
    std::erase_if(pipeline.outputs, [&](const Output& old) {
      if (old.name.text != output.name.text || !old.path) return false;
      if (old.path->extension() == output.path->extension()) output.image = old.image;
      return true;
    });
  }
  pipeline.outputs.insert(pipeline.outputs.end(), added.begin(), added.end());
}

}  // namespace

std::vector<std::string> output_names(const Pipeline& pipeline) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Output& output : pipeline.outputs) {
    if (seen.insert(output.name.text).second) names.push_back(output.name.text);
  }
  return names;
}

Input& input_named(Pipeline& pipeline, const Word& name) {
  std::vector<std::string> names;
  for (Input& input : pipeline.inputs) {
    if (input.name.text == name.text) return input;
    names.push_back(input.name.text);
  }
  reject(name.where, "the pipeline has no input " + in_quotes(name.text),
         suggestion(name.text, names));
}

Node load_document(const fs::path& path) {
  return parse_yaml(path.string(), decode_text(read_bounded(path)));
}

const Node* section(const Node& document, std::string_view key) {
  const Node* node = find(document, key);
  return node != nullptr && !node->is(Node::Kind::null) ? node : nullptr;
}

void check_document(const Node& document) {
  if (document.is(Node::Kind::null)) {
    reject(document.where, "the pipeline is empty", "it needs `inputs`, `steps` and `outputs`");
  }
  require_map(document, "a pipeline");
  check_version(document);
  std::vector<Entry> known;
  std::ranges::copy_if(document.entries(), std::back_inserter(known),
                       [](const Entry& entry) { return !entry.key.starts_with("x-"); });
  require_keys(
      {known, document.where}, "the pipeline",
      {"version", "description", "params", "define", "inputs", "steps", "outputs", "expect"});
  const Node* definitions = section(document, "define");
  if (definitions == nullptr) return;
  require_map(*definitions, "`define`");
  for (const Entry& entry : definitions->entries()) {
    if (!entry.key.starts_with("x-")) check_document(entry.value);
  }
}

Pipeline read_pipeline(const Node& document, const fs::path& folder, const Overrides& overrides) {
  check_document(document);
  Pipeline pipeline{.where = document.where, .source = with_params(document, folder, overrides)};
  const Node root = outside_steps(*pipeline.source);
  if (const Node* node = section(root, "description")) pipeline.description = as_word(*node).text;
  if (const Node* node = section(root, "inputs")) pipeline.inputs = read_inputs(*node, folder);
  pipeline.output_folder = overrides.output_folder;
  if (const Node* node = section(root, "outputs")) {
    pipeline.outputs = read_outputs(*node, overrides.output_folder);
  }
  if (const Node* node = section(root, "expect")) {
    pipeline.expectations = read_expectations(*node, folder);
  }
  const Node* steps = section(document, "steps");
  const bool stepless = steps == nullptr || (steps->is(Node::Kind::list) && steps->items().empty());
  if (pipeline.inputs.empty() && stepless) {
    reject(document.where, "the pipeline has no inputs and no steps");
  }
  for (const std::string& text : overrides.inputs) {
    replace_input(pipeline, split_flag("--input", text));
  }
  replace_outputs(pipeline, overrides.outputs);
  return pipeline;
}

Pipeline load_pipeline(const fs::path& path, const Overrides& overrides) {
  return read_pipeline(load_document(path), path.parent_path(), overrides);
}

}  // namespace kp::host
