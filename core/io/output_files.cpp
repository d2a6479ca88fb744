#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "io/formats.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

// What a signal handler removes, newest first. It may be walking the list at any time, so entries
// are switched off and never freed.
struct Uncommitted {
  std::string path;
  Uncommitted* older = nullptr;
  std::atomic<bool> active = true;
};
std::atomic<Uncommitted*> newest_uncommitted = nullptr;

void remember(const fs::path& path) {
  auto* entry = new Uncommitted{path.string(), newest_uncommitted};
  while (!newest_uncommitted.compare_exchange_weak(entry->older, entry)) continue;
}

void forget(const fs::path& path) {
  for (Uncommitted* entry = newest_uncommitted; entry != nullptr; entry = entry->older) {
    if (entry->path == path.native()) entry->active = false;
  }
}

void remove_file_or_empty_folder(const char* path) {
  if (unlink(path) != 0) rmdir(path);
}

// Renaming onto a link would replace the link, not the file that it names.
fs::path behind_links(fs::path path) {
  std::error_code error;
  while (fs::is_symlink(path, error)) path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

// A device, a pipe or our own redirected output cannot be replaced, only written to.
std::optional<int> open_in_place(const fs::path& path, const struct stat& status) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat own{};
    if (fstat(stream, &own) == 0 && own.st_dev == status.st_dev && own.st_ino == status.st_ino) {
      std::fflush(nullptr);
      return dup(stream);
    }
  }
  if (S_ISREG(status.st_mode)) return std::nullopt;
  return open(path.c_str(), O_WRONLY | O_CLOEXEC);
}

class SignalsHeld {
public:
  SignalsHeld() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_{};
};

}  // namespace

OutputFiles::~OutputFiles() {
  for (; !pending_.empty(); pending_.pop_back()) {
    remove_file_or_empty_folder(pending_.back().temporary.c_str());
    forget(pending_.back().temporary);
  }
}

void OutputFiles::make_folder(const fs::path& folder) {
  if (folder.empty() || access(folder.c_str(), F_OK) == 0) return;
  make_folder(folder.parent_path());
  if (mkdir(folder.c_str(), 0777) != 0) return;  // creating the file will say why
  remember(folder);
  pending_.push_back({folder, {}});
}

int OutputFiles::create(const fs::path& path) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) return -1;
  if (exists) {
    if (const std::optional<int> descriptor = open_in_place(path, status)) return *descriptor;
    if (access(path.c_str(), W_OK) != 0) return -1;
  }
  if (!path.has_filename()) cannot_write(path, "it names a folder");

  const fs::path target = behind_links(path);
  make_folder(target.parent_path());
  static std::atomic<int> serial = 0;
  const SignalsHeld held;
  while (true) {
    const fs::path temporary =
        target.parent_path() / fmt::format(".kernelpipe-{}-{}.tmp", getpid(), serial++);
    const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor < 0) return -1;
    remember(temporary);
    pending_.push_back({temporary, target});
    if (exists) fchmod(descriptor, status.st_mode & 0777U);
    return descriptor;
  }
}

void OutputFiles::add(const fs::path& path, std::span<const NamedTensor> tensors) {
  check_writable(path, tensors);
  Sink sink(create(path), path);
  format_of(path, {}).write(sink, tensors);
  sink.close();
}

void OutputFiles::add_text(const fs::path& path, std::string_view text) {
  Sink sink(create(path), path);
  sink.write(text);
  sink.close();
}

void OutputFiles::commit() {
  // One output's folder may have taken another's name: find out before any file appears.
  for (const Pending& file : pending_) {
    std::error_code absent;
    if (fs::is_directory(file.target, absent)) cannot_write(file.target, std::strerror(EISDIR));
  }
  const SignalsHeld held;
  for (const Pending& file : pending_) {
    if (!file.target.empty() && rename(file.temporary.c_str(), file.target.c_str()) != 0) {
      cannot_write(file.target, std::strerror(errno));
    }
    forget(file.temporary);
  }
  pending_.clear();
}

void require_creatable(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_other(path, absent)) OutputFiles().add_text(path, "");  // opening a pipe would end it
}

void remove_uncommitted_files() noexcept {
  for (const Uncommitted* entry = newest_uncommitted; entry != nullptr; entry = entry->older) {
    if (entry->active) remove_file_or_empty_folder(entry->path.c_str());
  }
}

}  // namespace kp::host
