#include "io/series.hpp"

#include <fmt/format.h>
#include <kernelpipe/abi.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "base/text.hpp"
#include "io/paths.hpp"
#include "io/picture.hpp"

namespace kp::host {

std::filesystem::path SeriesPath::at(Int64 frame) const {
  std::string name;
  for (std::string_view rest = pattern.native(); !rest.empty();) {
    const std::size_t letter = rest[0] == '%' ? rest.find_first_not_of("0123456789", 1) : 0;
    if (letter > 0 && letter <= 3 && rest[letter] == 'd') {
      int width = 0;
      std::from_chars(rest.data() + 1, rest.data() + letter, width);
      name += fmt::format("{:0{}}", frame, width);
      rest.remove_prefix(letter + 1);
    } else {
      name += rest[0];
      rest.remove_prefix(rest.starts_with("%%") ? 2 : 1);
    }
  }
  return folder / name;
}

// Any run of digits in the file's path may be the number.
bool SeriesPath::includes(const std::filesystem::path& file) const {
  const std::filesystem::path target = resolved_path(file);
  if (!is_numbered()) return resolved_path(at(0)) == target;
  const std::string& text = target.native();
  if (target.extension() != at(0).extension()) return false;
  for (std::size_t start = 0; start < text.size(); ++start) {
    Int64 frame = 0;
    for (std::size_t i = start;
         i < std::min(text.size(), start + 18) && text[i] >= '0' && text[i] <= '9'; ++i) {
      frame = 10 * frame + (text[i] - '0');
      const std::filesystem::path candidate = at(frame);
      if (candidate.filename() == target.filename() && resolved_path(candidate) == target)
        return true;
    }
  }
  return false;
}

void check_series(const SeriesPath& path, std::span<const NamedTensor> frame) {
  const NamedTensor& first = frame.front();
  const std::filesystem::path first_file = path.at(0);
  const Format& format = format_of(first_file, first.mention);
  if (!path.is_numbered()) {
    std::filesystem::path numbered = path.pattern;
    numbered.replace_filename(numbered.stem().string() + "-%04d" + numbered.extension().string());
    const std::string hint = "for a file each time, write " + numbered.string();
    if (format.grow == nullptr) {
      reject(first.mention,
             fmt::format("{} cannot grow, so its path needs a number", format.description),
             hint + "; .npy, .csv and .gif grow");
    }
    const int most_axes = &format == &csv_format ? 1 : KP_MAX_RANK - 1;
    if (first.tensor.rank() > most_axes) {
      reject(
          first.mention,
          fmt::format("{} has shape {}, which is too many axes for one row of {}",
                      in_quotes(first.name), kp::to_string(first.tensor.shape), format.description),
          hint);
    }
  }
  check_writable(path.at(0), frame);
}

void Series::add(std::vector<NamedTensor> frame) {
  const std::filesystem::path file = path_.at(frames_);
  const Format& format = format_of(file, frame.front().mention);
  if (format.is_picture()) hold_range(frame.front());
  OutputFiles fresh;
  if (path_.is_numbered()) {
    fresh.add(file, frame);
  } else {
    // An older file of this name stays until the first frame is whole.
    if (!sink_) sink_ = std::make_unique<Sink>(fresh.create(file), file);
    if (!appender_) appender_ = format.grow(*sink_);
    append(format, frame.front());
  }
  fresh.commit();
  ++frames_;
}

void Series::hold_range(NamedTensor& picture) {
  if (picture.image.range || picture.tensor.rank() != 2) return;
  if (!range_) {
    const auto own = HeatMap(picture).range();
    if (own.first < own.second) range_ = own;
  }
  picture.image.range = range_;
}

void Series::append(const Format& format, const NamedTensor& frame) {
  const int descriptor = sink_->descriptor();
  const off_t trailer = frames_ > 0 ? std::ssize(format.trailer) : 0;
  const off_t end = lseek(descriptor, -trailer, SEEK_CUR);
  if (end < 0 && trailer > 0) cannot_write(sink_->path(), std::strerror(errno));
  try {
    appender_(frame);
    sink_->write(format.trailer);
  } catch (...) {
    if (frames_ > 0 && end >= 0 && ftruncate(descriptor, end + trailer) == 0)
      sink_->overwrite(end, format.trailer);
    throw;
  }
}

void Series::close() {
  appender_ = nullptr;
  if (sink_) sink_->close();
}

}  // namespace kp::host
