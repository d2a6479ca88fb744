#include "ranks/shared_files.hpp"

#include <cstring>

#include "io/formats.hpp"
#include "io/npy.hpp"

namespace kp::host {

namespace fs = std::filesystem;

HostTensor gather_on_first(Team& team, const Tensor& share, const Split& split) {
  HostTensor whole;
  static_cast<TensorType&>(whole) = split.whole(share);
  team.together([&] {
    if (team.is_first()) whole = HostTensor(split.whole(share));
  });
  const Ranks ranks = team.ranks();
  const std::size_t row_bytes = split.row_size(share) * size_of(share.dtype);
  const std::size_t own_bytes = ranks.share(split.rows).count() * row_bytes;
  for (Int64 sheet = 0; sheet < split.sheets(share); ++sheet) {
    const std::span own(share.as<std::byte>() + sheet * own_bytes, own_bytes);
    if (!team.is_first()) team.post(0, true, own);
    for (int rank = 0; team.is_first() && rank < ranks.count; ++rank) {
      const Rows rows = ranks.share(split.rows, rank);
      const std::span place(whole.as<std::byte>() + (sheet * split.rows + rows.begin) * row_bytes,
                            rows.count() * row_bytes);
      rank == 0 ? void(std::ranges::copy(own, place.begin())) : team.post(rank, false, place);
    }
    team.wait();
  }
  return whole;
}

std::vector<NamedTensor> gather_on_first(Team& team, const std::vector<SharedTensor>& tensors,
                                         std::vector<HostTensor>& gathered) {
  std::vector<NamedTensor> all;
  for (const auto& [own, split] : tensors) {
    all.push_back(own);
    if (split) all.back().tensor = gathered.emplace_back(gather_on_first(team, own.tensor, *split));
  }
  return all;
}

bool is_written_by_rows(Team& team, const fs::path& path,
                        const std::vector<SharedTensor>& tensors) {
  if (!tensors[0].split || &format_of(path, {}) != &npy_format) return false;
  return team.holds_on_all(!team.is_first() || !is_written_in_place(path));
}

std::unique_ptr<Sink> open_on_all(Team& team, OutputFiles& files, const fs::path& path) {
  std::unique_ptr<Sink> sink;
  std::string temporary;
  team.together([&] {
    if (!team.is_first()) return;
    sink = std::make_unique<Sink>(files.create(path), path);
    temporary = files.newest_temporary();
  });
  temporary = team.broadcast(temporary);
  team.together([&] {
    if (team.is_first()) return;
    const int descriptor = files.join(temporary);
    if (descriptor < 0 && errno == ENOENT)
      cannot_write(
          path, "this rank does not see the first one's folder; use a file system that they share");
    sink = std::make_unique<Sink>(descriptor, path);
  });
  return sink;
}

void write_own_rows(const Ranks& ranks, Sink& sink, std::size_t header_bytes, Int64 first,
                    const SharedTensor& tensor) {
  const Tensor& share = tensor.own.tensor;
  const Split& split = *tensor.split;
  const Rows rows = ranks.share(split.rows);
  Tensor stretch{{share.dtype, {rows.count() * split.row_size(share)}}, share.data};
  for (Int64 sheet = 0; sheet < split.sheets(share); ++sheet) {
    write_npy_elements(sink, header_bytes,
                       first + (sheet * split.rows + rows.begin) * split.row_size(share), stretch);
    stretch.data = stretch.as<std::byte>() + stretch.bytes();
  }
}

void add_shared_file(Team& team, OutputFiles& files, const fs::path& path,
                     const std::vector<SharedTensor>& tensors) {
  if (!is_written_by_rows(team, path, tensors)) {
    std::vector<HostTensor> gathered;
    const std::vector<NamedTensor> whole = gather_on_first(team, tensors, gathered);
    return team.together([&] {
      if (team.is_first()) files.add(path, whole);
    });
  }
  const std::unique_ptr<Sink> sink = open_on_all(team, files, path);
  team.together([&] {
    const std::string header = npy_header(tensors[0].split->whole(tensors[0].own.tensor));
    if (team.is_first()) sink->overwrite(0, header);
    write_own_rows(team.ranks(), *sink, header.size(), 0, tensors[0]);
    sink->close();
  });
}

}  // namespace kp::host
