// Keeps instances between calls, so that a repeated call only enqueues. Safe from any thread.
#pragma once

#include <list>

#include "api/instance.hpp"
#include "device/guest.hpp"

namespace kp::host {

class InstancePool {
public:
  /// On an instance that last ran on the same stream, or else a new one.
  std::vector<Error> run(const std::shared_ptr<const Program>& program, Invocation& call);

  /// Frees the program's instances, but for those that a captured graph still uses.
  void forget(const Program& program);

private:
  struct Entry {
    std::unique_ptr<Instance> instance;
    StreamIdentity stream;
    std::shared_ptr<const std::atomic<bool>> graph_is_gone{};  ///< if it was captured
  };
  using Entries = std::list<Entry>;

  Entries take(const Program& program, const StreamIdentity& stream);
  void give_back(Entries& lease);
  /// Goes through the entries that are free to go, from the most recently used.
  void drop_if(const std::function<bool(const Entry&)>& is_unwanted);
  void trim();

  std::mutex mutex_;
  Entries idle_;
};

}  // namespace kp::host
