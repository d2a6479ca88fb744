// Runs the `save` steps of ranks that share a plan. Unlike FrameWriter, it holds up the run.
#pragma once

#include "execute/frame_writer.hpp"
#include "ranks/shared_files.hpp"

namespace kp::host {

class SharedSaver {
public:
  SharedSaver(const Plan& plan, Device& device, Saving saving, Team& team)
      : plan_(plan), device_(device), saving_(std::move(saving)), team_(team) {}

  void perform(const Save& save, const Storage& storage);
  /// Gives the number of frames in each series.
  std::map<std::filesystem::path, Int64> finish();

private:
  struct Progress {
    Series gathered;                  ///< on the first rank
    std::unique_ptr<Sink> growing{};  ///< a .npy that every rank writes
    Int64 frames = 0;
  };

  void add(Progress& series, const std::vector<SharedTensor>& frame);
  void grow(Progress& series, const std::filesystem::path& path, const SharedTensor& frame);

  const Plan& plan_;
  Device& device_;
  Saving saving_;
  Team& team_;
  std::map<std::filesystem::path, Progress> series_;
};

}  // namespace kp::host
