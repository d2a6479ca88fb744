#include "io/sink.hpp"

#include <unistd.h>

#include <cstring>
#include <utility>

#include "base/error.hpp"

namespace kp::host {

Sink::Sink(int descriptor, std::filesystem::path path)
    : descriptor_(descriptor), path_(std::move(path)) {
  if (descriptor_ < 0) cannot_write(path_, std::strerror(errno));
}

Sink::~Sink() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Sink::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) cannot_write(path_, std::strerror(errno));
    bytes.remove_prefix(count);
  }
}

void Sink::overwrite(std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written <= 0) cannot_write(path_, std::strerror(errno));
    bytes.remove_prefix(written);
    offset += written;
  }
}

void Sink::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) cannot_write(path_, std::strerror(errno));
}

void cannot_write(const std::filesystem::path& path, std::string_view cause) {
  fail("cannot write '" + path.string() + "': " + std::string(cause));
}

}  // namespace kp::host
