// Where a reader's bytes come from.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <span>

#include "base/error.hpp"

namespace kp::host {

/// Bytes read in order: a file, or a member of an archive.
class Source {
public:
  explicit Source(std::string name);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  const Location& location() const { return location_; }
  virtual std::size_t remaining() const = 0;

  /// These reject a source that ends too soon, before they allocate.
  void read(std::span<std::byte> bytes);
  std::string read_text(std::size_t count);
  std::size_t read_little_endian(std::size_t count);

protected:
  void require(std::size_t count) const;

private:
  virtual void fetch(std::span<std::byte> bytes) = 0;

  Location location_;
};

/// Equal for two openings of a file only if nothing was written to it between them.
using FileVersion = std::array<std::uint64_t, 4>;

class InputFile final : public Source {
public:
  /// A file that cannot be opened is reported at `mention`.
  InputFile(const std::filesystem::path& path, const Location& mention);
  ~InputFile() override;

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  /// None for a file so new that another write could get the same time stamp.
  const std::optional<FileVersion>& version() const { return version_; }
  std::size_t size() const { return size_; }
  std::size_t remaining() const override { return size_ - position_; }
  void seek(std::size_t position) { position_ = std::min(position, size_); }
  void skip(std::size_t count);

  /// The first bytes of the file, or as many as it has.
  std::string start(std::size_t count);

private:
  void fetch(std::span<std::byte> bytes) override;

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::optional<FileVersion> version_;
  std::size_t size_ = 0;
  std::size_t position_ = 0;
};

}  // namespace kp::host
