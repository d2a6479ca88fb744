#include "registry/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/installation.hpp"
#include "base/text.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> libraries_at(const fs::path& location) {
  std::error_code error;
  if (fs::is_regular_file(location, error)) return {location};
  std::vector<fs::path> libraries;
  for (const fs::directory_entry& entry : fs::directory_iterator(location, error)) {
    if (entry.path().extension() == ".so") libraries.push_back(entry.path());
  }
  std::ranges::sort(libraries);
  return libraries;
}

}  // namespace

bool Plugin::declares(std::string_view operation) const {
  return std::ranges::any_of(std::span(raw->operations, raw->operation_count),
                             [&](const auto* own) { return lowercase(own->name) == operation; });
}

const Implementation* Operation::find(std::string_view implementation, DeviceKind device) const {
  const auto found = std::ranges::find_if(implementations, [&](const Implementation& candidate) {
    return candidate.name == implementation && candidate.device() == device;
  });
  return found == implementations.end() ? nullptr : &*found;
}

std::vector<std::string> Operation::implementation_names() const {
  std::set<std::string> names;
  for (const Implementation& implementation : implementations) names.insert(implementation.name);
  return {names.begin(), names.end()};
}

Registry::Registry(const std::vector<PluginLocation>& locations, const kp_host& host, Probe probe) {
  std::set<fs::path> seen;
  for (const PluginLocation& location : locations) {
    for (const fs::path& library : libraries_at(location.path)) {
      std::error_code error;
      const fs::path real = fs::canonical(library, error);
      if (!error && !seen.insert(real).second) continue;
      try {
        if (!location.bundled) probe(library, host);
        plugins_.push_back({load_plugin(library, host), library});
      } catch (const std::exception& refusal) {
        refused_.push_back({library, refusal.what()});
      }
    }
  }
  add_declarations();
}

Registry::Registry(const Registry& earlier, const Plugin& newest) : plugins_{newest} {
  std::ranges::copy_if(earlier.plugins_, std::back_inserter(plugins_),
                       [&](const Plugin& old) { return old.path != newest.path; });
  // What was refused of a loaded plugin is found again.
  std::ranges::copy_if(earlier.refused_, std::back_inserter(refused_), [&](const Refused& old) {
    return std::ranges::count(plugins_, old.path, &Plugin::path) == 0;
  });
  add_declarations();
}

void Registry::add_declarations() {
  for (const Plugin& plugin : plugins_) add_operations(plugin);
  for (const Plugin& plugin : plugins_) add_implementations(plugin);
  for (auto& [name, operation] : operations_) {
    std::ranges::stable_sort(operation.implementations, {}, &Implementation::name);
  }
}

void Registry::add_operations(const Plugin& plugin) {
  for (const kp_operation* raw : std::span(plugin.raw->operations, plugin.raw->operation_count)) {
    const std::string name = lowercase(raw->name);
    const auto [entry, fresh] = operations_.emplace(name, Operation{raw, &plugin, name});
    if (!fresh) report_clash(entry->second, "operation " + name, *entry->second.plugin, plugin);
  }
}

void Registry::add_implementations(const Plugin& plugin) {
  for (const kp_implementation* raw :
       std::span(plugin.raw->implementations, plugin.raw->implementation_count)) {
    const Implementation implementation{raw, &plugin, lowercase(raw->name)};
    const std::string what = fmt::format("implementation {} of {}", raw->name, raw->operation);
    const auto entry = operations_.find(lowercase(raw->operation));
    if (entry == operations_.end()) {
      refused_.push_back({plugin.path, what + ": no plugin declares that operation"});
      continue;
    }
    Operation& operation = entry->second;
    // These were written for the declaration that lost, which may mean something else.
    if (operation.plugin != &plugin && plugin.declares(operation.name)) continue;
    if (const auto* first = operation.find(implementation.name, implementation.device())) {
      report_clash(operation, what, *first->plugin, plugin);
    } else {
      operation.implementations.push_back(implementation);
    }
  }
}

void Registry::report_clash(Operation& operation, const std::string& what, const Plugin& winner,
                            const Plugin& loser) {
  operation.clashes.push_back(fmt::format("{} is in both {} and {}; the first is used", what,
                                          winner.path.string(), loser.path.string()));
  refused_.push_back({loser.path, operation.clashes.back()});
}

const Operation* Registry::find(std::string_view operation) const {
  const auto found = operations_.find(lowercase(operation));
  return found == operations_.end() ? nullptr : &found->second;
}

std::vector<std::string> Registry::operation_names() const {
  std::vector<std::string> names;
  names.reserve(operations_.size());
  for (const auto& [name, operation] : operations_) names.push_back(name);
  return names;
}

std::vector<PluginLocation> plugin_search_path(const std::vector<std::string>& given) {
  std::vector<PluginLocation> locations;
  for (const std::string& path : given) {
    std::error_code error;
    if (!fs::exists(path, error))
      reject({}, "--plugin-path " + in_quotes(path) + " does not exist");
    locations.push_back({path});
  }
  // An empty entry is skipped: in PATH it would mean the working directory.
  for (const std::string& path : split(text_or_empty(std::getenv("KERNELPIPE_PLUGIN_PATH")), ':')) {
    if (!path.empty()) locations.push_back({path});
  }
  locations.push_back({installation_folder() / "lib/kernelpipe/plugins", true});
  return locations;
}

}  // namespace kp::host
