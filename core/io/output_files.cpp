#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <cstring>
#include <mutex>

#include "io/formats.hpp"
#include "io/paths.hpp"
#include "io/temporary_files.hpp"

namespace kp::host {
namespace {

namespace fs = std::filesystem;

// What a signal handler removes. It may be walking the list at any time, so entries are switched
// off and used again, but never freed.
struct Uncommitted {
  std::array<char, PATH_MAX> path{};
  Uncommitted* older = nullptr;
  std::atomic<bool> active = false;
};
std::atomic<Uncommitted*> newest_uncommitted = nullptr;

std::mutex tickets_mutex;
std::vector<Uncommitted*> entry_of_ticket;
std::vector<std::size_t> free_tickets;

std::size_t remember(const fs::path& path) {
  const std::scoped_lock lock(tickets_mutex);
  if (free_tickets.empty()) {
    free_tickets.push_back(entry_of_ticket.size());
    newest_uncommitted = entry_of_ticket.emplace_back(new Uncommitted{.older = newest_uncommitted});
  }
  const std::size_t ticket = free_tickets.back();
  free_tickets.pop_back();
  Uncommitted& entry = *entry_of_ticket[ticket];
  entry.path[path.native().copy(entry.path.data(), entry.path.size() - 1)] = '\0';
  entry.active = true;
  return ticket;
}

void forget(std::size_t ticket) {
  const std::scoped_lock lock(tickets_mutex);
  entry_of_ticket[ticket]->active = false;
  free_tickets.push_back(ticket);
}

bool remove_file_or_empty_folder(const char* path) { return unlink(path) == 0 || rmdir(path) == 0; }

std::optional<int> own_stream(const struct stat& status) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat own{};
    if (fstat(stream, &own) == 0 && own.st_dev == status.st_dev && own.st_ino == status.st_ino)
      return stream;
  }
  return std::nullopt;
}

int open_in_place(const fs::path& path, const struct stat& status) {
  const std::optional<int> stream = own_stream(status);
  if (!stream) return open(path.c_str(), O_WRONLY | O_CLOEXEC);
  std::fflush(nullptr);
  return dup(*stream);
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
    forget(pending_.back().ticket);
  }
}

void OutputFiles::make_folder(const fs::path& folder) {
  if (folder.empty() || access(folder.c_str(), F_OK) == 0) return;
  make_folder(folder.parent_path());
  if (mkdir(folder.c_str(), 0777) != 0) return;  // creating the file will say why
  pending_.push_back({folder, {}, remember(folder)});
}

int OutputFiles::create(const fs::path& path) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) return -1;
  if (exists) {
    if (is_written_in_place(path)) return open_in_place(path, status);
    if (access(path.c_str(), W_OK) != 0) return -1;
  }
  if (!path.has_filename()) cannot_write(path, "it names a folder");

  const fs::path target = resolved_path(path);  // renaming onto a link would replace the link
  make_folder(target.parent_path());
  clear_stale_temporaries(target.parent_path());
  const SignalsHeld held;
  while (true) {
    const fs::path temporary = target.parent_path() / next_temporary_name();
    const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor < 0) return -1;
    pending_.push_back({temporary, target, remember(temporary)});
    if (exists) fchmod(descriptor, status.st_mode & 0777U);
    return descriptor;
  }
}

int OutputFiles::join(const fs::path& temporary) {
  pending_.push_back({temporary, {}, remember(temporary)});
  return open(temporary.c_str(), O_WRONLY | O_CLOEXEC);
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
  }
  for (const Pending& file : pending_) forget(file.ticket);
  pending_.clear();
}

bool is_written_in_place(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && (!S_ISREG(status.st_mode) || own_stream(status));
}

void require_creatable(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_other(path, absent)) OutputFiles().add_text(path, "");  // opening a pipe would end it
}

void remove_uncommitted_files() noexcept {
  for (bool progress = true; progress;) {  // a folder goes only after all that it holds
    progress = false;
    for (const Uncommitted* entry = newest_uncommitted; entry != nullptr; entry = entry->older) {
      if (entry->active && remove_file_or_empty_folder(entry->path.data())) progress = true;
    }
  }
}

}  // namespace kp::host
