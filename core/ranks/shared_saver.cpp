#include "ranks/shared_saver.hpp"

#include "io/npy.hpp"

namespace kp::host {

namespace fs = std::filesystem;

namespace {

// An interrupt finds `work` not begun on any rank, or waits on all for its end.
void write_as_one(Team& team, const Work& work) {
  run_as_writer([&] {
    team.together([] {});
    work();
  });
}

}  // namespace

void SharedSaver::perform(const Save& save, const Storage& storage) {
  std::map<ValueId, HostTensor> fetched;
  for (const ValueId value : save.values)
    fetched[value] = device_.download(plan_.values[value].type, storage.data(value));
  for (const auto& [key, file] : frames_of(plan_, save)) {
    std::vector<SharedTensor> frame;
    for (const ValueId value : file.values) {
      frame.push_back({file.tensors[frame.size()], plan_.values[value].split});
      frame.back().own.tensor = fetched.at(value);
    }
    add(series_.try_emplace(key, Progress{Series(file.path)}).first->second, frame);
  }
  for (std::size_t i = 0; i < save.outputs.size(); ++i) {
    if (save.outputs[i].path) continue;
    const std::optional<Split>& split = plan_.values[save.values[i]].split;
    const HostTensor& own = fetched.at(save.values[i]);
    const HostTensor whole = split ? gather_on_first(team_, own, *split) : own;
    if (team_.is_first()) saving_.print(save.outputs[i].name.text, whole);
  }
}

void SharedSaver::add(Progress& series, const std::vector<SharedTensor>& frame) {
  const SeriesPath& pattern = series.gathered.path();
  const fs::path path = pattern.at(series.frames);
  team_.together([&] {
    if (pattern.is_numbered()) saving_.vet(path);
  });
  OutputFiles files;
  if (!is_written_by_rows(team_, path, frame)) {
    std::vector<HostTensor> gathered;
    const std::vector<NamedTensor> whole = gather_on_first(team_, frame, gathered);
    write_as_one(team_, [&] {
      team_.together([&] {
        if (team_.is_first()) series.gathered.add(whole, series.frames);
      });
    });
  } else if (pattern.is_numbered()) {
    add_shared_file(team_, files, path, frame);
  } else if (series.frames == 0) {
    series.growing = open_on_all(team_, files, path);
    grow(series, path, frame[0]);
  } else {
    write_as_one(team_, [&] { grow(series, path, frame[0]); });
  }
  team_.together([&] {
    if (team_.is_first()) files.commit();
  });
  ++series.frames;
}

// The header counts a frame only once every rank has written its rows.
void SharedSaver::grow(Progress& series, const fs::path& path, const SharedTensor& frame) {
  const TensorType whole = frame.split->whole(frame.own.tensor);
  const std::string header = npy_header_of_frames(whole, series.frames + 1);
  try {
    team_.together([&] {
      write_own_rows(team_.ranks(), *series.growing, header.size(), series.frames * whole.size(),
                     frame);
    });
  } catch (const TeamStopped&) {
    std::error_code as_it_is;
    if (team_.is_first() && series.frames > 0)
      fs::resize_file(path, header.size() + series.frames * npy_data_bytes(whole), as_it_is);
    throw;
  }
  team_.together([&] {
    if (team_.is_first()) series.growing->overwrite(0, header);
  });
}

std::map<fs::path, Int64> SharedSaver::finish() {
  std::map<fs::path, Int64> frames;
  for (const auto& [key, file] : frames_of(plan_)) frames[key] = 0;
  team_.together([&] {
    for (auto& [key, series] : series_) {
      series.gathered.close();
      if (series.growing) series.growing->close();
      frames[key] = series.frames;
    }
  });
  return frames;
}

}  // namespace kp::host
