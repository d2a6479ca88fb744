#include "io/csv/lines.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/encoding.hpp"
#include "io/csv/comments.hpp"

namespace kp::host::csv {
namespace {

// Spreadsheets break a long heading inside its quotes.
bool ends_inside_quotes(std::string_view text) {
  const std::size_t last = text.find('"') == std::string_view::npos ? 0 : text.rfind('"') + 1;
  if (last == 0 || is_marked(text) || std::ranges::count(text, '"') % 2 == 0) return false;
  return last == 1 || std::strchr(",;\t|\"", text[last - 2]) != nullptr;
}

}  // namespace

Lines::Lines(std::unique_ptr<InputFile> file) : file_(std::move(file)) {
  decoded_ = is_wide_text(file_->start(4));
  if (decoded_) buffer_ = decode_text(file_->read_text(file_->size()));
  rewind();
}

void Lines::rewind() {
  start_ = 0;
  number_ = 0;
  if (decoded_) return;
  buffer_.clear();
  file_->seek(file_->start(utf8_mark.size()) == utf8_mark ? utf8_mark.size() : 0);
}

bool Lines::refill() {
  const std::size_t count = std::min(file_->remaining(), std::size_t{1} << 18U);
  if (count == 0) return false;
  buffer_.erase(0, std::exchange(start_, 0));
  buffer_.resize(buffer_.size() + count);
  file_->read(std::as_writable_bytes(std::span(buffer_).last(count)));
  return true;
}

// Both offsets count from `start_`. The byte after the line's end is in the buffer too.
std::size_t Lines::end_of_line(std::size_t from) {
  while (true) {
    from += std::strcspn(buffer_.c_str() + start_ + from, "\r\n");
    if (start_ + from < buffer_.size() && buffer_[start_ + from] == '\0') {
      reject(file(), "this is not text: it holds a zero byte");
    }
    if (start_ + from + 1 < buffer_.size() || !refill()) return from;
  }
}

bool Lines::next(Line& line) {
  constexpr int most_breaks_in_a_cell = 100;
  while (start_ < buffer_.size() || refill()) {
    line.number = number_ + 1;
    std::size_t taken = 0;
    do {
      const std::size_t length = end_of_line(taken);
      const std::string_view rest = std::string_view(buffer_).substr(start_);
      line.text = rest.substr(0, length);
      taken = std::min(length + (rest.substr(length).starts_with("\r\n") ? 2 : 1), rest.size());
      ++number_;
      // Skipped lines may hold anything, a stray quote too.
    } while (number_ > skipped_ && number_ - line.number < most_breaks_in_a_cell &&
             ends_inside_quotes(line.text));
    start_ += taken;
    const bool is_blank =
        line.text.find_first_not_of(" \t\x1a") >= line.text.size();  // DOS ends files with ^Z
    if (line.number > skipped_ && !is_blank) return true;
  }
  return false;
}

Location Lines::locate(const Line& line, std::string_view part) const {
  constexpr std::int64_t last_line_shown = 1'000'000;
  const std::string before =
      decode_text(std::string(line.text.substr(0, part.data() - line.text.data())));
  SourceFile shown{file().file->name, {}};
  if (line.number <= last_line_shown) {
    shown.text = std::string(line.number - 1, '\n') + decode_text(std::string(line.text));
  }
  return {std::make_shared<SourceFile>(std::move(shown)), line.number, std::ssize(before) + 1};
}

}  // namespace kp::host::csv
