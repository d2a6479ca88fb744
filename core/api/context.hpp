// The plugins in use, and the instances that calls have left behind. Safe from any thread.
#pragma once

#include "api/instance_pool.hpp"

namespace kp::host {

class Context {
public:
  Context(const std::vector<PluginLocation>& locations, Probe probe);

  /// As it is now. A program keeps the one that it was planned with.
  std::shared_ptr<const Registry> registry() const;

  /// These take precedence over the plugins before them, and reject one that cannot be used.
  void load_plugin(const std::filesystem::path& library);
  void add_plugin(const kp_plugin& plugin);

  InstancePool& instances() { return instances_; }

private:
  void adopt(const Plugin& plugin);

  Probe probe_;
  std::shared_ptr<const Registry> registry_;
  std::map<std::filesystem::path, std::filesystem::file_time_type> loaded_;
  InstancePool instances_;
};

/// A Probe for a process that may have threads: the `kernelpipe` command tries the library.
void try_loading_in_command(const std::filesystem::path& library, const kp_host& host);

}  // namespace kp::host
