// Runs one loop of a plan: from the host, or as graphs that a GPU replays.
#pragma once

#include "execute/storage.hpp"

namespace kp::host {

/// Told how many of a loop's passes are done; from any thread, but one at a time.
using Progress = std::function<void(const Loop&, Int64 passes)>;

/// How the host follows a loop, and stops it.
struct Supervision {
  Progress progress{};
  Work checkpoint = [] {};     ///< called between launches, outside recordings; it may throw
  const bool* stop = nullptr;  ///< in mapped memory: set, it ends a loop that a GPU decides
  bool stays_close = false;    ///< the host enqueues only a little ahead of the device
  std::function<void(bool runs)> decided{};  ///< told of each test that the host reads
};

class LoopRunner {
public:
  /// `action` is a Loop. `body` enqueues one pass on the buffers as they then lie.
  LoopRunner(const Plan& plan, const Action& action, Device& device, Storage& storage, Work body,
             bool as_graph, Supervision supervision);

  /// Forgets earlier runs.
  void reset() { device_.fill(state_.get(), 0, sizeof(LoopState)); }
  /// Builds the graphs ahead of the first run, to keep that out of its time.
  void record_ahead();
  /// Inside another loop's recording, adds itself to that.
  void enqueue();
  /// Waits for the device.
  LoopState state();
  const LoopState* state_on_device() const { return reinterpret_cast<LoopState*>(state_.get()); }

private:
  /// `chunk` makes `chunk_passes` passes; `rest` makes the others, or the whole loop.
  struct Recording {
    Int64 chunk_passes = 0;
    Work chunk{};
    Work rest{};
  };

  LoopControl control() const;
  void rotate(Pointers& table) const;
  void move_home(Pointers table, const Pointers& home, const AtPhase& when);
  void advance(bool first);
  void passes(Int64 count);
  void finish_with(Int64 count);
  void leave(const Pointers& home);
  void report(Int64 runs) const;
  bool is_running();
  void run_on_host();
  void record_device_loop();
  const Recording& recording();
  void replay();
  void run_watched(const Work& graph);

  const Plan& plan_;
  const Loop& loop_;
  Device& device_;
  Storage& storage_;
  Work body_;
  bool as_graph_;
  Supervision supervision_;
  std::set<BufferId> buffers_;
  Memory state_;
  Memory terms_;
  Memory watched_passes_;
  std::map<Pointers, Recording>
      recordings_;  // by where its buffers lie, which a host loop or a caller may change
};

}  // namespace kp::host
