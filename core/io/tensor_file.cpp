#include "io/tensor_file.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "io/formats.hpp"

namespace kp::host {
namespace {

constexpr std::pair<std::string_view, const Format*> extensions[] = {
    {".npy", &npy_format}, {".csv", &csv_format},
    {".tsv", &csv_format}, {".txt", &csv_format},
    {".npz", &npz_format}, {".safetensors", &safetensors_format},
    {".png", &png_format}, {".safetensors.index.json", &sharded_format},
    {".gif", &gif_format},
};

// What people have in place of the file they meant.
constexpr std::pair<std::string_view, std::string_view> impostors[] = {
    {"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"},
    {"\x1f\x8b\x08", "compressed with gzip; unpack it first"},
    {"\xff\xd8\xff", "a JPEG image; convert it to PNG"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
    {"\x89HDF\r\n", "an HDF5 file; save the array with numpy.save"},
};

void check_content(InputFile& file, const Format& expected) {
  if (file.size() == 0) reject(file.location(), "the file is empty");
  const std::string start = file.start(32);
  if (!expected.signature.empty() && start.starts_with(expected.signature)) return;
  for (const auto& [signature, description] : impostors) {
    if (!start.starts_with(signature)) continue;
    reject(file.location(),
           fmt::format("this is not {}: it is {}", expected.description, description));
  }
  for (const auto& [extension, format] : extensions) {
    if (format->signature.empty() || !start.starts_with(format->signature)) continue;
    reject(file.location(),
           fmt::format("this is not {}: it is {}", expected.description, format->description),
           format == &gif_format
               ? "convert it to PNG"
               : fmt::format("save it again, or rename it to end in {}", extension));
  }
}

const Format* find_format(const std::filesystem::path& path) {
  const std::string name = lowercase(path.filename().string());
  for (const auto& [extension, format] : extensions) {
    if (name.ends_with(extension)) return format;
  }
  return nullptr;
}

}  // namespace

const Format& format_of(const std::filesystem::path& path, const Location& mention) {
  if (const Format* format = find_format(path)) return *format;
  std::vector<std::string> known;
  for (const auto& [extension, format] : extensions) known.emplace_back(extension);
  reject(mention, fmt::format("cannot tell the format of '{}' from its extension", path.string()),
         "the formats are " + joined(known));
}

bool take_same_keys(const std::filesystem::path& a, const std::filesystem::path& b) {
  const auto family = [](const Format* format) {
    return format == &sharded_format ? &safetensors_format : format;
  };
  return family(find_format(a)) == family(find_format(b));
}

std::unique_ptr<TensorReader> open_as(const Format& format, std::unique_ptr<InputFile> file,
                                      const ReadOptions& options) {
  check_content(*file, format);
  return format.open(std::move(file), options);
}

std::unique_ptr<TensorReader> open_tensor(const std::filesystem::path& path,
                                          const ReadOptions& options) {
  auto file = std::make_unique<InputFile>(path, options.mention);
  const Format& format = format_of(path, options.mention);
  if (options.key && !format.is_archive()) {
    reject(options.mention, fmt::format("'{}' holds one tensor, so it takes no key", path.string()),
           &format == &csv_format ? "columns: picks from a table"
                                  : "key: picks a member of a .npz or .safetensors file");
  }
  if (options.table.says_anything() && &format != &csv_format) {
    reject(options.mention,
           fmt::format("'{}' is no table of text, so it takes no columns, skip_rows or header",
                       path.string()),
           "a slice step picks from any tensor");
  }
  return open_as(format, std::move(file), options);
}

std::vector<std::string> archive_members(const std::filesystem::path& path) {
  const Format* format = find_format(path);
  if (format == nullptr || !format->is_archive()) return {};
  InputFile file(path, {});
  return format->list(file);
}

void TensorReader::skip(Int64 count) {
  constexpr Int64 most_at_once = Int64{1} << 18U;
  std::vector<std::byte> unwanted;
  for (; count > 0; count -= most_at_once) {
    unwanted.resize(std::min(count, most_at_once) * size_of(type().dtype));
    read(unwanted);
  }
}

HostTensor read_all(TensorReader& reader) {
  HostTensor tensor(reader.type());
  reader.read({tensor.as<std::byte>(), tensor.bytes()});
  return tensor;
}

void check_writable(const std::filesystem::path& path, std::span<const NamedTensor> tensors) {
  const Location mention = tensors.empty() ? Location{} : tensors[0].mention;
  const Format& format = format_of(path, mention);
  if (tensors.size() > 1 && !format.is_archive()) {
    reject(tensors[1].mention,
           fmt::format("{} and {} are both written to '{}', which holds one tensor",
                       in_quotes(tensors[0].name), in_quotes(tensors[1].name), path.string()),
           "give each its own file, or share a .npz or .safetensors file");
  }
  std::set<std::string_view> names;
  for (const NamedTensor& named : tensors) {
    if (!names.insert(named.name).second) {
      reject(named.mention,
             fmt::format("{} is written to '{}' twice", in_quotes(named.name), path.string()));
    }
    if ((named.image.colormap || named.image.range) && !format.is_picture()) {
      reject(named.mention, "colormap and range apply only to a .png or .gif file");
    }
    if (format.check != nullptr) format.check(named);
  }
}

}  // namespace kp::host
