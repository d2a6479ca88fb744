// A sharded checkpoint: NAME.safetensors.index.json says which file beside it holds each tensor.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/archive.hpp"
#include "io/formats.hpp"

namespace kp::host {
namespace {

struct ShardIndex {
  Members<std::string> shards;

  explicit ShardIndex(InputFile& file) {
    constexpr std::size_t longest = std::size_t{64} << 20U;
    if (file.size() > longest) {
      reject(file.location(), "the index is larger than the limit of " + format_bytes(longest));
    }
    const auto index =
        nlohmann::json::parse(decode_text(file.read_text(file.size())), nullptr, false);
    if (index.is_discarded()) reject(file.location(), "the index is not JSON");
    const auto map = index.find("weight_map");
    if (map == index.end() || !map->is_object()) {
      reject(file.location(), "the index has no \"weight_map\" of tensors and their files");
    }
    for (const auto& [name, shard] : map->items()) {
      if (!shard.is_string() ||
          shard.get_ref<const std::string&>().find('/') != std::string::npos) {
        reject(file.location(),
               "the shard of " + in_quotes(name) + " is not a file beside the index");
      }
      shards.emplace(name, shard.get<std::string>());
    }
  }
};

std::unique_ptr<TensorReader> open_sharded(std::unique_ptr<InputFile> file,
                                           const ReadOptions& options) {
  const auto index = contents_of<ShardIndex>(*file);
  const std::filesystem::path shard =
      file->path().parent_path() / choose_member(*file, index->shards, options).second;
  return open_as(safetensors_format, std::make_unique<InputFile>(shard, options.mention), options);
}

void refuse_writing_shards(const NamedTensor& named) {
  reject(named.mention, "a sharded checkpoint can only be read", "write one .safetensors file");
}

}  // namespace

const Format sharded_format{
    .description = "the index of a sharded checkpoint",
    .open = open_sharded,
    .list = [](InputFile& file) { return names_of(contents_of<ShardIndex>(file)->shards); },
    .check = refuse_writing_shards,
    .write = nullptr};

}  // namespace kp::host
