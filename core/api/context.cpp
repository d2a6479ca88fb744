#include "api/context.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "base/installation.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "device/host_extensions.hpp"

namespace kp::host {

Context::Context(const std::vector<PluginLocation>& locations, Probe probe) : probe_(probe) {
  const std::scoped_lock lock(plugin_mutex());
  registry_ = std::make_shared<const Registry>(locations, host_services(), probe);
}

std::shared_ptr<const Registry> Context::registry() const {
  const std::scoped_lock lock(plugin_mutex());
  return registry_;
}

void Context::load_plugin(const std::filesystem::path& library) {
  const std::scoped_lock lock(plugin_mutex());
  const Location where = location_named(library.string());
  if (std::error_code absent; !std::filesystem::is_regular_file(library, absent))
    reject(where, "this is not a file", "name a plugin's library, such as build/libNAME.so");
  const std::filesystem::path real = std::filesystem::canonical(library);
  const auto written = std::filesystem::last_write_time(real);
  if (const auto known = loaded_.find(real); known != loaded_.end() && known->second != written) {
    reject(where, "this library has changed since it was loaded, and a plugin is never unloaded",
           "start the process again, or load a copy under another name");
  }
  Plugin plugin{.path = real};
  try {
    probe_(real, host_services());
    plugin.raw = host::load_plugin(real, host_services());
  } catch (const std::exception& refusal) {
    reject(where, refusal.what());
  }
  loaded_[real] = written;
  adopt(plugin);
}

void Context::add_plugin(const kp_plugin& plugin) {
  const std::scoped_lock lock(plugin_mutex());
  try {
    vet_declarations(plugin);
  } catch (const std::exception& refusal) {
    reject({}, refusal.what());
  }
  adopt({&plugin, "<" + std::string(plugin.name) + ">", true});
}

void Context::adopt(const Plugin& plugin) {
  auto grown = std::make_shared<const Registry>(*registry_, plugin);
  for (const Refused& refused : grown->refused()) {
    if (refused.path == plugin.path) reject(location_named(plugin.path), refused.reason);
  }
  registry_ = std::move(grown);
}

void try_loading_in_command(const std::filesystem::path& library, const kp_host& /*host*/) {
  const std::string command = installation_folder() / "bin/kernelpipe";
  const ChildResult child = run_process({command, "ops", "--json", "--plugin-path", library});
  // A plugin may print while it loads.
  const std::size_t start = child.output.rfind("{\n  \"plugins\"");
  if (!child.succeeded() || start == std::string::npos)
    throw std::runtime_error(command + ", which tries each plugin first, " + child.ending());
  nlohmann::json listing;
  std::istringstream(child.output.substr(start)) >> listing;
  const auto is_about_it = [&](const nlohmann::json& entry) {
    return entry["path"] == library.string();
  };
  if (std::ranges::any_of(listing["plugins"], is_about_it)) return;
  const auto refusal = std::ranges::find_if(listing["refused"], is_about_it);
  throw std::runtime_error(refusal != listing["refused"].end() ? refusal->value("reason", "")
                                                               : "it did not load");
}

}  // namespace kp::host
