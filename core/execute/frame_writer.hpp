// Runs a plan's `save` steps. The device queues frames, and a thread of the host writes them.
#pragma once

#include <atomic>
#include <thread>

#include "execute/storage.hpp"
#include "plan/saves.hpp"

namespace kp::host {

/// The writer's thread calls these.
struct Saving {
  std::function<void(const std::string& name, const Tensor&)> print = [](auto&, auto&) {};
  /// May reject a file that is about to be made.
  std::function<void(const std::filesystem::path&)> vet = [](auto&) {};
  /// Gets a failed write. If it returns, the run goes on unsaved, and finish() throws.
  std::function<void(const std::exception_ptr&)> on_failure = [](auto&) {};
};

class FrameWriter {
public:
  FrameWriter(const Plan& plan, Device& device, Saving saving);
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;
  /// Writes what the device finished, even after a failure of the device.
  ~FrameWriter();

  /// May be recorded into a graph.
  void enqueue(const Save& save, const Storage& storage);

  /// Waits for the device and the disk. Gives the number of frames in each series.
  std::map<std::filesystem::path, Int64> finish();

private:
  /// The frames of one `save`.
  struct Kind {
    const Save* save;
    SavedFrames files;
    std::map<ValueId, std::size_t> offsets{};
    std::size_t bytes = 0;
  };

  FramePush push_for(std::size_t kind) const;
  void work() noexcept;
  void write_next();
  void write(const Kind& kind, std::byte* frame);

  const Plan& plan_;
  Device& device_;
  Saving saving_;
  std::vector<Kind> kinds_;
  std::map<const Save*, std::size_t> kind_of_;
  std::map<std::filesystem::path, Series> series_;
  std::size_t capacity_ = 0;
  Memory queue_;
  Memory cursor_;
  Memory ring_;
  std::exception_ptr failure_;
  std::atomic<bool> no_more_ = false;
  std::thread thread_;
};

/// Runs `work` to its end even if a signal handler is about to end the process.
void run_as_writer(const Work& work);

/// For a signal handler that is about to end the process: waits until the frames that are queued
/// now are written. True if a writer was at work.
bool write_queued_frames() noexcept;

}  // namespace kp::host
