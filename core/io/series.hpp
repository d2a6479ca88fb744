// Where `save` writes: a numbered file for each frame, or one file that grows.
#pragma once

#include "io/formats.hpp"

namespace kp::host {

struct SeriesPath {
  std::filesystem::path folder{};   ///< in which a % is only a %
  std::filesystem::path pattern{};  ///< in which %d or %04d stands for the frame's number

  bool is_numbered() const { return at(0) != at(1); }
  std::filesystem::path at(Int64 frame) const;
  std::filesystem::path as_written() const { return folder / pattern; }
  /// Whether some frame would go to this file, however it is spelled.
  bool includes(const std::filesystem::path& file) const;
};

/// Rejects frames that the path cannot take. Needs no data.
void check_series(const SeriesPath& path, std::span<const NamedTensor> frame);

/// Between frames, and after a failed one, every file is whole.
class Series {
public:
  explicit Series(SeriesPath path) : path_(std::move(path)) {}

  /// Only a numbered archive takes several tensors.
  void add(std::vector<NamedTensor> frame);
  /// Where others have written some of the numbered files.
  void add(std::vector<NamedTensor> frame, Int64 number) {
    frames_ = number;
    add(std::move(frame));
  }
  /// Reports what some file systems keep until then.
  void close();

  const SeriesPath& path() const { return path_; }
  Int64 frames() const { return frames_; }

private:
  void hold_range(NamedTensor& picture);
  void append(const Format& format, const NamedTensor& frame);

  SeriesPath path_;
  Int64 frames_ = 0;
  std::optional<std::pair<double, double>> range_;  // of the first picture that is not flat
  std::unique_ptr<Sink> sink_;
  Appender appender_;
};

}  // namespace kp::host
