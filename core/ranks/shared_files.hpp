// Files of tensors that ranks share. Each rank writes its own rows of a .npy; the first writes any
// other file, from tensors that it gathers. All ranks must call these together.
#pragma once

#include "io/sink.hpp"
#include "io/tensor_file.hpp"
#include "ranks/team.hpp"

namespace kp::host {

/// A tensor in host memory, or this rank's share of one.
struct SharedTensor {
  NamedTensor own;
  std::optional<Split> split;
};

/// Whole on the first rank. The others get its type alone.
HostTensor gather_on_first(Team& team, const Tensor& share, const Split& split);

/// The same for each that is split. `gathered` keeps their memory.
std::vector<NamedTensor> gather_on_first(Team& team, const std::vector<SharedTensor>& tensors,
                                         std::vector<HostTensor>& gathered);

/// Whether the ranks can each write their part of this file.
bool is_written_by_rows(Team& team, const std::filesystem::path& path,
                        const std::vector<SharedTensor>& tensors);

/// The first rank makes the file among `files`, and the others join it.
std::unique_ptr<Sink> open_on_all(Team& team, OutputFiles& files,
                                  const std::filesystem::path& path);

/// Talks to no other rank. The tensor starts at the file's element number `first`.
void write_own_rows(const Ranks& ranks, Sink& sink, std::size_t header_bytes, Int64 first,
                    const SharedTensor& tensor);

/// The first rank must commit `files` before any other lets go of them.
void add_shared_file(Team& team, OutputFiles& files, const std::filesystem::path& path,
                     const std::vector<SharedTensor>& tensors);

}  // namespace kp::host
