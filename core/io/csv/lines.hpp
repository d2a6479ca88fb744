// The lines of a text file, in any encoding, without holding the file in memory.
#pragma once

#include "io/source.hpp"

namespace kp::host::csv {

struct Line {
  std::string_view text{};
  std::int64_t number = 0;
};

class Lines {
public:
  explicit Lines(std::unique_ptr<InputFile> file);

  const Location& file() const { return file_->location(); }
  void rewind();

  /// From now on, the lines up to this one are passed over.
  void skip_through(std::int64_t number) { skipped_ = std::max(skipped_, number); }

  /// Moves to the next line that is not blank. Its text lasts until the next call.
  bool next(Line& line);

  /// The place of `part`, a view into the line's text.
  Location locate(const Line& line, std::string_view part) const;

private:
  bool refill();
  std::size_t end_of_line(std::size_t from);

  std::unique_ptr<InputFile> file_;
  bool decoded_ = false;  ///< UTF-16 and UTF-32 are converted whole, into the buffer
  std::string buffer_;
  std::size_t start_ = 0;  ///< of what is not yet handed out
  std::int64_t number_ = 0;
  std::int64_t skipped_ = 0;
};

}  // namespace kp::host::csv
