// The plugins that were found, and the operations and implementations that they declare.
#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <filesystem>
#include <kernelpipe/declare.hpp>
#include <map>
#include <span>

#include "registry/load.hpp"

namespace kp::host {

/// A plugin's struct as far as its `struct_size` goes. Fields that it is too old for are zero.
template <class Struct>
Struct read_sized(const Struct* given) {
  Struct known{};
  if (given != nullptr) std::memcpy(&known, given, std::min(given->struct_size, sizeof known));
  known.struct_size = sizeof known;
  return known;
}

struct Plugin {
  const kp_plugin* raw = nullptr;
  std::filesystem::path path{};
  bool is_in_memory = false;  ///< then its path is only a name

  /// The plugin's table for an extension, or null.
  const void* extension(const char* id) const {
    return raw->get_extension != nullptr ? raw->get_extension(id) : nullptr;
  }
  /// The same, with null for each callback that the plugin lacks.
  template <class Table>
  Table table(const char* id) const {
    return read_sized(static_cast<const Table*>(extension(id)));
  }
  /// Whether or not its declaration is the one in use. `operation` is in lower case.
  bool declares(std::string_view operation) const;
};

struct Implementation {
  const kp_implementation* raw = nullptr;
  const Plugin* plugin = nullptr;
  std::string name{};  ///< in lower case

  DeviceKind device() const { return static_cast<DeviceKind>(raw->device_kind); }
  bool has(unsigned flags) const { return (raw->flags & flags) == flags; }
  std::vector<std::string> configs() const {
    return {raw->configs, raw->configs + raw->config_count};
  }
};

struct Operation {
  const kp_operation* raw = nullptr;
  const Plugin* plugin = nullptr;
  std::string name{};                             ///< in lower case
  std::vector<Implementation> implementations{};  ///< by name
  std::vector<std::string> clashes{};             ///< what else claimed one of its names

  std::span<const kp_parameter* const> parameters() const {
    return {raw->parameters, raw->parameter_count};
  }
  const Implementation* find(std::string_view implementation, DeviceKind device) const;
  /// Each name once, whatever the devices.
  std::vector<std::string> implementation_names() const;
};

/// A library, or one declaration in it, that is not in use.
struct Refused {
  std::filesystem::path path;
  std::string reason;
};

struct PluginLocation {
  std::filesystem::path path{};  ///< a folder of libraries, or one library
  bool bundled = false;          ///< any other is probed first
};

class Registry {
public:
  /// Earlier locations win a clash of names. `host` must outlive the process's plugins.
  Registry(const std::vector<PluginLocation>& locations, const kp_host& host,
           Probe probe = try_loading_in_child);
  /// With one more plugin, which wins any clash, and replaces one of the same path.
  Registry(const Registry& earlier, const Plugin& newest);
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  /// In any case; null if there is none.
  const Operation* find(std::string_view operation) const;
  const std::map<std::string, Operation>& operations() const { return operations_; }
  std::vector<std::string> operation_names() const;
  const std::deque<Plugin>& plugins() const { return plugins_; }
  const std::vector<Refused>& refused() const { return refused_; }

private:
  void add_declarations();
  void add_operations(const Plugin& plugin);
  void add_implementations(const Plugin& plugin);
  void report_clash(Operation& operation, const std::string& what, const Plugin& winner,
                    const Plugin& loser);

  std::deque<Plugin> plugins_;
  std::map<std::string, Operation> operations_;
  std::vector<Refused> refused_;
};

/// `given`, then KERNELPIPE_PLUGIN_PATH, then the folder of the installation.
std::vector<PluginLocation> plugin_search_path(const std::vector<std::string>& given);

/// Optional text from a plugin.
inline std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace kp::host
