#include "io/temporary_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <mutex>
#include <set>

#include "base/cache.hpp"
#include "base/text.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_prefix = ".kernelpipe-";
constexpr std::string_view temporary_suffix = ".tmp";

// A process id means something only on one machine and in one container, and folders are shared.
const std::string& process_space() {
  static const std::string space = [] {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::error_code unknown;
    return content_hash(host.data() + fs::read_symlink("/proc/self/ns/pid", unknown).string());
  }();
  return space;
}

// A name is .kernelpipe-PROCESS-SERIAL-SPACE.tmp. Version 0.1 wrote no SPACE.
bool is_stale(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  if (!name.starts_with(temporary_prefix) || !name.ends_with(temporary_suffix)) return false;
  const std::vector<std::string> parts = split(entry.path().stem().string(), '-');
  if (parts.size() < 3) return false;
  pid_t process = 0;
  std::from_chars(parts[1].data(), parts[1].data() + parts[1].size(), process);
  if (process <= 0) return false;
  const bool is_local = parts.size() == 3 || parts[3] == process_space();
  if (is_local && kill(process, 0) != 0 && errno == ESRCH) return true;
  std::error_code gone;
  const fs::file_time_type written = entry.last_write_time(gone);
  return !gone && fs::file_time_type::clock::now() - written > std::chrono::hours(24);
}

}  // namespace

std::string next_temporary_name() {
  static std::atomic<std::uint64_t> serial = 0;
  return fmt::format("{}{}-{}-{}{}", temporary_prefix, getpid(), serial++, process_space(),
                     temporary_suffix);
}

void clear_stale_temporaries(const fs::path& folder) {
  static std::mutex mutex;
  static std::set<fs::path> searched;
  const std::scoped_lock lock(mutex);
  if (!searched.insert(folder).second) return;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (is_stale(*entry)) unlink(entry->path().c_str());
  }
}

}  // namespace kp::host
