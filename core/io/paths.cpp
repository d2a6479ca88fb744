#include "io/paths.hpp"

#include <algorithm>
#include <mutex>
#include <set>

namespace kp::host {
namespace {

namespace fs = std::filesystem;

// Applies `rest` to `base`, which holds no link. Links in a circle are left for open() to report.
fs::path follow(fs::path base, const fs::path& rest, int& links_left) {
  for (const fs::path& part : rest) {
    if (part.empty() || part == ".") continue;
    base = part == ".." ? base.parent_path() : base / part;
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(base, not_a_link);
    if (!not_a_link && links_left-- > 0) base = follow(base.parent_path(), target, links_left);
  }
  return base;
}

std::mutex inputs_mutex;
std::set<std::string> spelled_inputs;  // resolved only when something is written
std::set<std::string> resolved_inputs;

}  // namespace

fs::path resolved_path(const fs::path& path) {
  int links_left = 40;  // as Linux allows
  std::error_code error;
  return follow(fs::current_path(error), path, links_left);
}

bool lies_in_folder(const fs::path& path, const fs::path& folder) {
  const fs::path file = resolved_path(path);
  const fs::path top = resolved_path(folder);
  return std::ranges::mismatch(top, file).in1 == top.end();
}

void remember_input(const fs::path& path) {
  const std::scoped_lock lock(inputs_mutex);
  spelled_inputs.insert(path);
}

bool is_remembered_input(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return false;
  const std::scoped_lock lock(inputs_mutex);
  for (const std::string& spelled : spelled_inputs) resolved_inputs.insert(resolved_path(spelled));
  spelled_inputs.clear();
  return resolved_inputs.contains(resolved_path(path));
}

}  // namespace kp::host
