// Runs one loop of a plan: from the host, or as graphs that a GPU replays.
#pragma once

#include "execute/storage.hpp"

namespace kp::host {

/// Told how many of a loop's passes are done; from any thread, but one at a time.
using Progress = std::function<void(const Loop&, Int64 passes)>;

class LoopRunner {
public:
  /// `body` enqueues one pass on the buffers as they then lie.
  LoopRunner(const Plan& plan, const Loop& loop, Device& device, Storage& storage, Work body,
             bool as_graph, Progress progress);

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
  Progress progress_;
  Memory state_;
  Memory terms_;
  Memory watched_passes_;
  std::map<Pointers, Recording> recordings_;  // an outer host loop may move the buffers
};

}  // namespace kp::host
