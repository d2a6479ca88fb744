// The keys that say which file an input or an expectation comes from, and how it is read.
#include <charconv>

#include "io/paths.hpp"
#include "pipeline/sections.hpp"

namespace kp::host {
namespace {

Column read_column(const Node& node) {
  const Word name = as_word(node);
  // Not as an expression: a name such as 2020-01 is no sum.
  const char* last = name.text.data() + name.text.size();
  Int64 position = 0;
  const auto [end, error] = std::from_chars(name.text.data(), last, position);
  const bool is_position = error == std::errc{} && end == last;
  return {name.text, is_position ? std::optional(position) : std::nullopt, name.where};
}

TableOptions read_table_options(const Node& map) {
  TableOptions table;
  if (const Node* node = find(map, "columns")) {
    for (const Node& item : node->one_or_many()) table.columns.push_back(read_column(item));
    if (table.columns.empty()) reject(node->where, "`columns` lists no column");
    table.is_one_column = !node->is(Node::Kind::list);
  }
  if (const Node* node = find(map, "skip_rows")) {
    table.skip_rows = as_integer(*node);
    if (table.skip_rows < 0) reject(node->where, "`skip_rows` cannot be negative");
  }
  if (const Node* node = find(map, "header")) table.header = as_boolean(*node);
  return table;
}

}  // namespace

std::vector<std::string> with_file_keys(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"key", "columns", "skip_rows", "header"});
  return keys;
}

FileSource read_file_source(const Node& form, const std::filesystem::path& folder) {
  const Node& path = form.is(Node::Kind::map) ? *find(form, "file") : form;
  const std::filesystem::path written = as_word(path).text;
  const std::filesystem::path& base = path.folder ? *path.folder : folder;
  FileSource file{.path = base / written, .where = path.where, .table = read_table_options(form)};
  if (written.is_relative()) file.folder = base;
  if (const Node* key = find(form, "key")) file.key = as_word(*key).text;
  remember_input(file.path);
  return file;
}

}  // namespace kp::host
