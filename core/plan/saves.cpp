#include "plan/saves.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/paths.hpp"
#include "plan/planner.hpp"

namespace kp::host {
namespace {

// Several steps may add to one series, such as one before a loop and one inside it.
void check_continues(const SavedFrame& first, const SavedFrame& next) {
  const NamedTensor& before = first.tensors.front();
  const NamedTensor& now = next.tensors.front();
  if (first.path.is_numbered()) return;
  const std::string file = in_quotes(first.path.as_written().string());
  if (TensorType(before.tensor) != TensorType(now.tensor)) {
    reject(now.mention,
           fmt::format("{} is {}, but the frames of {} are {}", in_quotes(now.name),
                       to_string(now.tensor), file, to_string(before.tensor)),
           "give each its own file");
  }
  if (before.image.colormap.value_or("viridis") != now.image.colormap.value_or("viridis"))
    reject(now.mention, "the frames of " + file + " must all have one colormap");
}

}  // namespace

SavedFrames frames_of(const Plan& plan, const Save& save) {
  SavedFrames frames;
  for (std::size_t i = 0; i < save.outputs.size(); ++i) {
    const Output& output = save.outputs[i];
    if (!output.path) continue;
    const SeriesPath path{plan.pipeline.output_folder, *output.path};
    SavedFrame& frame =
        frames.try_emplace(resolved_path(path.as_written()), SavedFrame{path}).first->second;
    if (std::ranges::count(frame.tensors, output.name.text, &NamedTensor::name) > 0) continue;
    frame.tensors.push_back(
        {output.name.text, {plan.values[save.values[i]].whole_type()}, output.image, output.where});
    frame.values.push_back(save.values[i]);
  }
  return frames;
}

SavedFrames frames_of(const Plan& plan) {
  SavedFrames all;
  for (const Save* save : saves_in(plan.actions)) all.merge(frames_of(plan, *save));
  return all;
}

std::vector<const Save*> saves_in(const Block& block) {
  std::vector<const Save*> saves;
  for_each_action(block, [&](const Action& action) {
    if (const auto* save = std::get_if<Save>(&action)) saves.push_back(save);
  });
  return saves;
}

void check_saves(const Plan& plan) {
  const SavedFrames firsts = frames_of(plan);
  if (firsts.empty()) return;
  for (const Save* save : saves_in(plan.actions)) {
    for (const auto& [series, frame] : frames_of(plan, *save)) {
      check_series(frame.path, frame.tensors);
      check_continues(firsts.at(series), frame);
    }
  }
  std::map<std::filesystem::path, Location> others;
  for (const auto& [path, members] : output_files(plan)) others[path] = members.front().mention;
  for (const auto& [series, frame] : firsts) {
    for (const auto& [path, mention] : others) {
      if (!frame.path.includes(path)) continue;
      reject(mention, fmt::format("`save` writes to '{}' too", path.string()),
             "give each its own file");
    }
  }
}

}  // namespace kp::host
