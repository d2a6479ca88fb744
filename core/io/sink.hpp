// Where a writer's bytes go.
#pragma once

#include <filesystem>
#include <string_view>

namespace kp::host {

/// Owns a descriptor that is open for writing. A failure names `path`.
class Sink {
public:
  Sink(int descriptor, std::filesystem::path path);
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink();

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& path() const { return path_; }

  void write(std::string_view bytes);
  /// Changes bytes that are there already.
  void overwrite(std::size_t offset, std::string_view bytes);
  /// Some file systems report a full disk only here.
  void close();

private:
  int descriptor_;
  std::filesystem::path path_;
};

[[noreturn]] void cannot_write(const std::filesystem::path& path, std::string_view cause);

}  // namespace kp::host
