#include "io/source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <utility>

#include "base/threads.hpp"
#include "io/paths.hpp"

namespace kp::host {
namespace {

// Returns an errno, which is ENODATA if the file ends first.
int read_at(int descriptor, std::span<std::byte> bytes, std::size_t offset) {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count == 0 ? ENODATA : errno;
    bytes = bytes.subspan(count);
    offset += count;
  }
  return 0;
}

std::optional<FileVersion> version_of(const struct stat& status) {
  using namespace std::chrono_literals;
  const auto changed = 1s * status.st_ctim.tv_sec + 1ns * status.st_ctim.tv_nsec;
  const auto tick = status.st_ctim.tv_nsec == 0 ? 2000ms : 10ms;  // of the file system's clock
  if (std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - changed) < tick)
    return {};
  return FileVersion{status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
                     static_cast<std::uint64_t>(changed.count())};
}

}  // namespace

Source::Source(std::string name) : location_(location_named(std::move(name))) {}

void Source::require(std::size_t count) const {
  if (count <= remaining()) return;
  reject(location_, fmt::format("the file is cut short: {} more bytes are needed, and {} are left",
                                count, remaining()));
}

void Source::read(std::span<std::byte> bytes) {
  require(bytes.size());
  fetch(bytes);
}

std::string Source::read_text(std::size_t count) {
  require(count);
  std::string text(count, '\0');
  fetch(std::as_writable_bytes(std::span(text)));
  return text;
}

std::size_t Source::read_little_endian(std::size_t count) {
  std::size_t value = 0;
  read(std::as_writable_bytes(std::span(&value, 1)).first(count));
  return value;
}

InputFile::InputFile(const std::filesystem::path& path, const Location& mention)
    : Source(path.string()),
      path_(path),
      // Without O_NONBLOCK, opening a pipe waits for a writer.
      descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  const char* problem = nullptr;
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) {
    problem = std::strerror(errno);
  } else if (!S_ISREG(status.st_mode)) {
    problem = S_ISDIR(status.st_mode) ? "it is a folder" : "it is a pipe or a device, not a file";
  }
  if (problem != nullptr) {
    if (descriptor_ >= 0) close(descriptor_);
    reject(mention, fmt::format("cannot read '{}': {}", path.string(), problem));
  }
  size_ = static_cast<std::size_t>(status.st_size);
  version_ = version_of(status);
  remember_input(path);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::skip(std::size_t count) {
  require(count);
  position_ += count;
}

std::string InputFile::start(std::size_t count) {
  const std::size_t position = std::exchange(position_, 0);
  std::string bytes = read_text(std::min(count, size_));
  position_ = position;
  return bytes;
}

// One thread cannot keep up with the page cache or a fast disk, so several share a large read.
void InputFile::fetch(std::span<std::byte> bytes) {
  constexpr std::size_t share = std::size_t{2} << 20U;
  std::atomic<int> error = 0;
  parallel_for(bytes.size(), share, [&](std::size_t begin, std::size_t end) {
    const int code = read_at(descriptor_, bytes.subspan(begin, end - begin), position_ + begin);
    if (code != 0) error = code;
  });
  if (error == ENODATA) reject(location(), "the file shrank while it was being read");
  if (error != 0) fail(fmt::format("cannot read '{}': {}", to_string(location()), strerror(error)));
  position_ += bytes.size();
}

}  // namespace kp::host
