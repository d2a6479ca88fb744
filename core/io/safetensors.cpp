// The safetensors format: a length, a JSON table of contents, and the tensors' bytes.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "io/archive.hpp"
#include "io/array_reader.hpp"
#include "io/formats.hpp"

namespace kp::host {
namespace {

using Json = nlohmann::json;
using Kind = StoredType::Kind;

constexpr std::size_t length_bytes = 8;
constexpr std::size_t longest_json_header = std::size_t{16} << 20U;
constexpr std::string_view metadata_key = "__metadata__";

constexpr std::pair<std::string_view, StoredType> element_types[] = {
    {"F64", {Kind::real, 8}},    {"F32", {Kind::real, 4}},    {"F16", {Kind::real, 2}},
    {"BF16", {Kind::bfloat, 2}}, {"I64", {Kind::integer, 8}}, {"I32", {Kind::integer, 4}},
    {"I16", {Kind::integer, 2}}, {"I8", {Kind::integer, 1}},  {"U64", {Kind::natural, 8}},
    {"U32", {Kind::natural, 4}}, {"U16", {Kind::natural, 2}}, {"U8", {Kind::natural, 1}},
    {"BOOL", {Kind::boolean, 1}}};

struct Entry {
  std::string name;
  std::string dtype;
  Shape shape;
  Int64 begin = 0;
  Int64 end = 0;
};

// Refuses deep nesting, and a name that comes twice, before a tree is built. The library's
// parser with a callback could too, but takes time quadratic in the number of entries.
class HeaderCheck final : public nlohmann::json_sax<Json> {
public:
  explicit HeaderCheck(Location file) : file_(std::move(file)) {}

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(std::size_t) override { return descend(); }
  bool start_array(std::size_t) override { return descend(); }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }

  bool key(string_t& name) override {
    if (depth_ != 1 || names_.insert(name).second) return true;
    reject(file_, "the safetensors header lists " + in_quotes(name) + " twice");
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    reject(file_, fmt::format("the safetensors header is not JSON at its byte {}", position));
  }

private:
  bool descend() {
    if (++depth_ > 3) reject(file_, "the safetensors header is nested too deeply");
    return true;
  }

  Location file_;
  int depth_ = 0;
  std::set<std::string> names_;
};

Json parse_header(const std::string& text, const Location& file) {
  HeaderCheck check(file);
  Json::sax_parse(text, &check);
  Json header = Json::parse(text);
  if (!header.is_object()) reject(file, "the safetensors header is not a JSON object");
  return header;
}

std::optional<Shape> sizes_in(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array()) return std::nullopt;
  Shape sizes;
  for (const Json& item : *list) {
    if (!item.is_number_unsigned() || item.get<Int64>() < 0) return std::nullopt;
    sizes.push_back(item.get<Int64>());
  }
  return sizes;
}

std::vector<Entry> entries_of(const Json& header, const Location& file) {
  std::vector<Entry> entries;
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    if (name == metadata_key) continue;
    const auto dtype = entry.find("dtype");
    const std::optional<Shape> shape = sizes_in(entry, "shape");
    const std::optional<Shape> offsets = sizes_in(entry, "data_offsets");
    if (dtype == entry.end() || !dtype->is_string() || !shape || !offsets || offsets->size() != 2) {
      reject(file,
             "the header gives no valid dtype, shape and data_offsets for " + in_quotes(name));
    }
    entries.push_back({name, dtype->get<std::string>(), *shape, offsets->front(), offsets->back()});
  }
  return entries;
}

// The format has its tensors fill the rest of the file exactly.
void check_coverage(std::vector<Entry> entries, const Source& file) {
  std::ranges::sort(entries, {}, [](const Entry& e) { return std::pair(e.begin, e.end); });
  Int64 covered = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != covered || entry.end < entry.begin) {
      reject(file.location(),
             fmt::format("the data_offsets of {} leave a gap or overlap", in_quotes(entry.name)));
    }
    covered = entry.end;
  }
  if (static_cast<std::size_t>(covered) == file.remaining()) return;
  reject(
      file.location(),
      fmt::format("the file is {}: its tensors take {} bytes, and {} follow the header",
                  static_cast<std::size_t>(covered) > file.remaining() ? "cut short" : "too long",
                  covered, file.remaining()),
      "copy or save it again");
}

ArrayLayout layout_of(const Entry& entry, const Location& file) {
  const auto* type = std::ranges::find(element_types, entry.dtype, [](auto t) { return t.first; });
  if (type == std::end(element_types)) {
    reject(file,
           fmt::format("{} has dtype {}, which is not supported", in_quotes(entry.name),
                       in_quotes(entry.dtype)),
           "save bool, integers, or floats of 16, 32 or 64 bits");
  }
  ArrayLayout layout{type->second, entry.shape};
  const std::size_t needed = stored_bytes(layout, file);
  if (needed != static_cast<std::size_t>(entry.end - entry.begin)) {
    reject(file, fmt::format("{} has shape {}, which takes {} bytes, but its data_offsets span {}",
                             in_quotes(entry.name), kp::to_string(entry.shape), needed,
                             entry.end - entry.begin));
  }
  return layout;
}

struct TableOfContents {
  Members<Entry> entries;
  std::size_t data_start = 0;

  explicit TableOfContents(InputFile& file) {
    const Location& location = file.location();
    const std::size_t length = file.read_little_endian(length_bytes);
    if (length > longest_json_header) {
      reject(location, fmt::format("the safetensors header claims {} bytes, and the limit is {}",
                                   length, format_bytes(longest_json_header)));
    }
    const std::vector<Entry> all =
        entries_of(parse_header(file.read_text(length), location), location);
    check_coverage(all, file);
    for (const Entry& entry : all) entries.emplace(entry.name, entry);
    data_start = length_bytes + length;
  }
};

std::unique_ptr<TensorReader> open_safetensors(std::unique_ptr<InputFile> file,
                                               const ReadOptions& options) {
  const auto contents = contents_of<TableOfContents>(*file);
  const Entry& entry = choose_member(*file, contents->entries, options).second;
  const ArrayLayout layout = layout_of(entry, file->location());
  file->seek(contents->data_start + entry.begin);
  return read_array(std::move(file), layout, options.dtype);
}

std::vector<std::string> list_safetensors(InputFile& file) {
  return names_of(contents_of<TableOfContents>(file)->entries);
}

void check_safetensors(const NamedTensor& named) {
  if (named.name != metadata_key) return;
  reject(named.mention, "safetensors reserves the name " + in_quotes(metadata_key));
}

void write_safetensors(Sink& sink, std::span<const NamedTensor> tensors) {
  // The widest elements go first, which aligns every tensor for readers that map the file.
  std::vector<const NamedTensor*> ordered;
  for (const std::size_t width : {8, 4, 2}) {
    for (const NamedTensor& named : tensors) {
      if (size_of(named.tensor.dtype) == width) ordered.push_back(&named);
    }
  }
  Json header = Json::object();
  std::size_t offset = 0;
  for (const NamedTensor* named : ordered) {
    const Tensor& tensor = named->tensor;
    const auto* type =
        std::ranges::find(element_types, stored_as(tensor.dtype), [](auto t) { return t.second; });
    header[named->name] = {{"dtype", type->first},
                           {"shape", tensor.shape},
                           {"data_offsets", {offset, offset + tensor.bytes()}}};
    offset += tensor.bytes();
  }
  std::string text = header.dump();
  const std::size_t length = round_up(std::ssize(text), length_bytes);
  text.resize(length, ' ');
  sink.write({reinterpret_cast<const char*>(&length), length_bytes});
  sink.write(text);
  for (const NamedTensor* named : ordered) {
    sink.write({named->tensor.as<char>(), named->tensor.bytes()});
  }
}

}  // namespace

const Format safetensors_format{.description = "a safetensors file",
                                .open = open_safetensors,
                                .list = list_safetensors,
                                .check = check_safetensors,
                                .write = write_safetensors};

}  // namespace kp::host
