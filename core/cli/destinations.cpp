#include "cli/destinations.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "cli/print.hpp"
#include "io/paths.hpp"
#include "plan/saves.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

std::string outside(const fs::path& path, const SharedFlags& flags) {
  return fmt::format(
      "'{}' leads outside {}", path.string(),
      flags.output_folder.empty() ? "the working directory" : "'" + flags.output_folder + "'");
}

void note_lost_members(const fs::path& path, const std::vector<NamedTensor>& written) {
  constexpr std::size_t most_listed = 8;
  std::set<std::string> kept;
  for (const NamedTensor& named : written) kept.insert(named.name);
  std::vector<std::string> lost = archive_members(path);
  std::erase_if(lost, [&](const std::string& name) { return kept.contains(name); });
  if (lost.empty()) return;
  if (const std::size_t count = lost.size(); count > most_listed) {
    lost.resize(most_listed);
    lost.back() += fmt::format(" and {} more", count - most_listed);
  }
  print_note(fmt::format("'{}' is read and then replaced, which loses its members {}",
                         path.string(), joined(lost)));
}

}  // namespace

bool vet_confinement(const fs::path& path, const Location& mention, const SharedFlags& flags) {
  if (lies_in_folder(path, flags.output_folder)) return true;
  if (!flags.confine) return false;
  reject(mention, outside(path, flags) + ", which --confine forbids",
         fmt::format("it names '{}'", resolved_path(path).string()));
}

std::vector<fs::path> vet_outputs(const Plan& plan, const SharedFlags& flags) {
  std::vector<fs::path> paths;
  for (const auto& [path, members] : output_files(plan)) {
    paths.push_back(path);
    const Location& mention = members.front().mention;
    // A path from --output, with no --output-dir to contradict, is no surprise to whoever typed it.
    const bool is_typed = mention.line == 0 && flags.output_folder.empty();
    if (!vet_confinement(path, mention, flags) && !is_typed) {
      print_note(outside(path, flags) + "; --confine would refuse it");
    }
    if (is_remembered_input(path)) note_lost_members(path, members);
  }
  for (const auto& [series, frame] : frames_of(plan)) {
    const fs::path path = paths.emplace_back(frame.path.as_written());
    if (!vet_confinement(frame.path.at(0), frame.tensors.front().mention, flags))
      print_note(outside(path, flags) + "; --confine would refuse it");
    for (const Input& input : plan.pipeline.inputs) {
      const auto* file = std::get_if<FileSource>(&input.source);
      if (file == nullptr || !frame.path.includes(file->path)) continue;
      print_note(
          fmt::format("'{}' is read, and then `save` starts '{}' anew; --output-dir keeps two "
                      "runs' frames apart",
                      file->path.string(), path.string()));
    }
  }
  return paths;
}

void vet_report(const std::string& flag, const fs::path& path, const SharedFlags& flags,
                const std::vector<fs::path>& outputs) {
  if (path.empty()) return;
  const Location mention = location_named(flag + " " + path.string());
  vet_confinement(path, mention, flags);
  const std::string hint = "the word after " + flag + " names the file to write";
  if (is_remembered_input(path)) reject(mention, "this would replace a file that is read", hint);
  const fs::path target = resolved_path(path);
  // In `test --junit *.yaml`, the first pipeline is not read, because it names the report.
  const bool is_pipeline = target.extension() == ".yaml" || target.extension() == ".yml";
  if (std::error_code absent; is_pipeline && flag != "--pin" && fs::exists(target, absent)) {
    reject(mention, "this would replace a pipeline", hint);
  }
  for (const fs::path& output : outputs) {
    if (resolved_path(output) == target) reject(mention, "an output goes to this file too", hint);
  }
}

}  // namespace kp::host
