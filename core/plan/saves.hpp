// The files that a plan's `save` steps write.
#pragma once

#include "io/series.hpp"
#include "plan/plan.hpp"

namespace kp::host {

/// What one `save` adds to one series.
struct SavedFrame {
  SeriesPath path{};
  std::vector<NamedTensor> tensors{};  ///< without data
  std::vector<ValueId> values{};       ///< of those tensors
};

/// By the series' resolved path, which is the same however it is spelled.
using SavedFrames = std::map<std::filesystem::path, SavedFrame>;

SavedFrames frames_of(const Plan& plan, const Save& save);
/// Of the whole plan: for each series, its first frame.
SavedFrames frames_of(const Plan& plan);

std::vector<const Save*> saves_in(const Block& block);

/// Rejects frames that their files cannot hold, and files that something else writes too.
void check_saves(const Plan& plan);

}  // namespace kp::host
