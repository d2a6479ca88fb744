#include "api/instance_pool.hpp"

#include <algorithm>

namespace kp::host {
namespace {

constexpr std::size_t most_instances = 256;
constexpr double most_of_memory = 0.25;
constexpr std::size_t fewest_instances = 2;  // so that two large programs can take turns

// Of the program or, if that runs on the host, of any of its arrays.
std::optional<int> gpu_in_use(const Program& program, const Invocation& call) {
  std::optional<int> gpu = program.gpu();
  for (std::size_t i = 0; i < program.arguments().size() && !gpu; ++i)
    gpu = gpu_of(call.arguments[i]);
  for (std::size_t i = 0; i < program.results().size() && !gpu; ++i) gpu = gpu_of(call.results[i]);
  return gpu;
}

}  // namespace

std::vector<Error> InstancePool::run(const std::shared_ptr<const Program>& program,
                                     Invocation& call) {
  const std::optional<int> gpu = gpu_in_use(*program, call);
  const GpuScope scope(gpu);
  const StreamIdentity stream = gpu ? identify_stream(call.stream) : StreamIdentity{};
  const bool is_captured = stream.captured != nullptr;
  if (is_captured) program->require_capturable();

  Entries lease = take(*program, stream);
  if (lease.empty()) {
    // Freeing waits for the GPU, which would end a capture.
    if (!is_captured) trim();
    try {
      lease.push_back({std::make_unique<Instance>(program), stream});
    } catch (const Error& error) {
      if (error.exit() != Exit::machine_failed || is_captured) throw;
      drop_if([](const Entry&) { return true; });  // memory may be what is short
      lease.push_back({std::make_unique<Instance>(program), stream});
    }
    if (is_captured) lease.front().graph_is_gone = watch_captured_graph(call.stream);
  }
  try {
    std::vector<Error> failures = lease.front().instance->run(call, is_captured);
    give_back(lease);
    return failures;
  } catch (const Interrupted&) {
    give_back(lease);
    throw;
  } catch (...) {
    if (is_captured) give_back(lease);
    throw;
  }
}

InstancePool::Entries InstancePool::take(const Program& program, const StreamIdentity& stream) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(idle_, [&](const Entry& entry) {
    return &entry.instance->program() == &program && entry.stream == stream;
  });
  Entries lease;
  if (found != idle_.end()) lease.splice(lease.begin(), idle_, found);
  return lease;
}

void InstancePool::give_back(Entries& lease) {
  if (lease.front().instance->program().saves()) return;
  const std::scoped_lock lock(mutex_);
  idle_.splice(idle_.begin(), lease);
}

void InstancePool::drop_if(const std::function<bool(const Entry&)>& is_unwanted) {
  Entries dropped;  // outlives the lock
  const std::scoped_lock lock(mutex_);
  for (auto next = idle_.begin(); next != idle_.end();) {
    const auto entry = next++;
    if (entry->graph_is_gone ? entry->graph_is_gone->load() : is_unwanted(*entry))
      dropped.splice(dropped.end(), idle_, entry);
  }
}

void InstancePool::trim() {
  std::size_t count = 0;
  double share = 0;
  drop_if([&](const Entry& entry) {
    share += entry.instance->share();
    ++count;
    return count >= most_instances || (count >= fewest_instances && share > most_of_memory);
  });
}

void InstancePool::forget(const Program& program) {
  const GpuScope scope(program.gpu());
  drop_if([&](const Entry& entry) { return &entry.instance->program() == &program; });
}

}  // namespace kp::host
