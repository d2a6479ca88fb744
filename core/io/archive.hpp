// What the formats that hold many named tensors share.
#pragma once

#include <algorithm>
#include <list>
#include <map>

#include "io/source.hpp"
#include "io/tensor_file.hpp"

namespace kp::host {

template <class Member>
using Members = std::map<std::string, Member>;

template <class Member>
std::vector<std::string> names_of(const Members<Member>& members) {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const auto& [name, member] : members) names.push_back(name);
  return names;
}

[[noreturn]] void reject_absent_member(const Source& archive, const std::vector<std::string>& names,
                                       const ReadOptions& options);

/// The name and the member that `options` ask for.
template <class Member>
const auto& choose_member(const Source& archive, const Members<Member>& members,
                          const ReadOptions& options) {
  const auto found = members.find(options.key.value_or(options.default_key));
  if (found == members.end()) reject_absent_member(archive, names_of(members), options);
  return *found;
}

/// A model's thousand inputs come from a few archives, so each thread keeps the latest tables of
/// contents. `Contents` is constructed from the file.
template <class Contents>
std::shared_ptr<Contents> contents_of(InputFile& file) {
  constexpr std::size_t most_kept = 64;
  thread_local std::list<std::pair<FileVersion, std::shared_ptr<Contents>>> kept;
  const std::optional<FileVersion> version = file.version();
  if (!version) return std::make_shared<Contents>(file);
  const auto found = std::ranges::find(kept, *version, [](auto& entry) { return entry.first; });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
  } else {
    kept.emplace_front(*version, std::make_shared<Contents>(file));
    if (kept.size() > most_kept) kept.pop_back();
  }
  return kept.front().second;
}

}  // namespace kp::host
