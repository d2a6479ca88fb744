#include "plan/tuning_record.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/cache.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

constexpr int record_version = 1;

// A plugin that its host made in memory has no file, and its version stands for its code.
std::string hash_of(const Plugin& plugin) {
  if (plugin.is_in_memory) return content_hash(text_or_empty(plugin.raw->version));
  static std::map<fs::path, std::string> hashes;
  std::string& hash = hashes[plugin.path];
  if (hash.empty()) hash = content_hash(read_whole(plugin.path).value_or(""));
  return hash;
}

// Stored records are found by this text, so it cannot change.
std::string step_as_written(const Task& task) {
  std::string text = task.operation->name;
  for (const Operand& input : task.inputs) {
    text += fmt::format(" {}{}", to_string(input), input.mapped ? " mapped" : "");
  }
  for (const Argument& argument : task.arguments) {
    text += fmt::format("; {}: {}", argument.name, to_string(argument));
  }
  return text;
}

fs::path record_path(const std::string& key) {
  return tuning_folder() / (content_hash(key) + ".json");
}

}  // namespace

fs::path tuning_folder() { return cache_folder().empty() ? "" : cache_folder() / "tuning"; }

std::string tuning_key(const Task& task, const DeviceInfo& device, unsigned flags) {
  std::string key = task.group ? signature(task) : step_as_written(task);
  key += fmt::format("; on {} x{}, driver {}; plugins", device.name, device.multiprocessors,
                     device.driver_version);
  std::set<std::string> hashes{hash_of(*task.operation->plugin)};
  for (const Implementation& candidate : task.operation->implementations) {
    hashes.insert(hash_of(*candidate.plugin));
  }
  if (task.group) {
    for (const FusedMember& member : task.group->members)
      hashes.insert(hash_of(*member.task.operation->plugin));
  }
  for (const std::string& hash : hashes) key += " " + hash;
  return flags == 0 ? key : fmt::format("{}; flags {}", key, flags);
}

std::optional<Winner> recall_winner(const Task& task, const DeviceInfo& device, unsigned flags) {
  // Spares those who never tune the cost of hashing plugins.
  if (std::error_code error; !fs::is_directory(tuning_folder(), error)) return std::nullopt;
  const std::string key = tuning_key(task, device, flags);
  const std::optional<std::string> text = read_whole(record_path(key));
  if (!text) return std::nullopt;
  try {
    const nlohmann::json record = nlohmann::json::parse(*text);
    if (record.at("version") != record_version || record.at("key") != key) return std::nullopt;
    return Winner{record.at("impl"), record.at("config"), record.at("ms")};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

bool remember_winner(const Task& task, const DeviceInfo& device, const Winner& winner,
                     unsigned flags) {
  const std::string key = tuning_key(task, device, flags);
  const nlohmann::json record{{"version", record_version},
                              {"key", key},
                              {"impl", winner.impl},
                              {"config", winner.config},
                              {"ms", winner.milliseconds}};
  const std::string text = record.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  return !tuning_folder().empty() && replace_whole(record_path(key), text + "\n");
}

}  // namespace kp::host
