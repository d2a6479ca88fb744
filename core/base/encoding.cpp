#include "base/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "base/error.hpp"

namespace kp::host {
namespace {

using namespace std::string_view_literals;

struct Encoding {
  const char* name;  // iconv's
  std::size_t unit_bytes;
};

// With no byte-order mark, the zeros round a first ASCII character tell, as in YAML 1.2.
std::optional<Encoding> wide_encoding(std::string_view bytes) {
  std::string zeros;
  for (const char byte : bytes.substr(0, 4)) zeros += byte == 0 ? '0' : 'x';
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return Encoding{"UTF-32LE", 4};
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return Encoding{"UTF-32BE", 4};
  if (bytes.starts_with("\xff\xfe")) return Encoding{"UTF-16LE", 2};
  if (bytes.starts_with("\xfe\xff")) return Encoding{"UTF-16BE", 2};
  if (zeros == "x000") return Encoding{"UTF-32LE", 4};
  if (zeros == "000x") return Encoding{"UTF-32BE", 4};
  if (zeros.starts_with("x0")) return Encoding{"UTF-16LE", 2};
  if (zeros.starts_with("0x")) return Encoding{"UTF-16BE", 2};
  return std::nullopt;
}

struct Converted {
  std::string text;
  bool is_sound = true;  // no unit had to be replaced by U+FFFD
};

Converted to_utf8(std::string& bytes, Encoding from) {
  iconv_t converter = iconv_open("UTF-8", from.name);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    fail(std::string("this system's iconv cannot read ") + from.name, "save the file as UTF-8");
  }
  const std::shared_ptr<void> owner(converter, iconv_close);
  Converted converted;
  std::array<char, 4096> piece{};
  char* in = bytes.data();
  for (std::size_t left = bytes.size(); left > 0;) {
    char* out = piece.data();
    std::size_t room = piece.size();
    const bool stuck = iconv(converter, &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG;
    converted.text.append(piece.data(), out);
    if (!stuck) continue;
    converted.text += "\ufffd";
    converted.is_sound = false;
    const std::size_t unit = std::min(left, from.unit_bytes);
    in += unit;
    left -= unit;
  }
  return converted;
}

bool is_utf8(std::string& bytes) {
  return std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; }) ||
         to_utf8(bytes, {"UTF-8", 1}).is_sound;
}

void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

bool is_wide_text(std::string_view start) { return wide_encoding(start).has_value(); }

std::string decode_text(std::string bytes) {
  const std::optional<Encoding> wide = wide_encoding(bytes);
  if (wide) bytes = to_utf8(bytes, *wide).text;
  if (bytes.starts_with(utf8_mark)) bytes.erase(0, utf8_mark.size());
  if (!wide && !is_utf8(bytes)) bytes = to_utf8(bytes, {"ISO-8859-1", 1}).text;
  unify_line_ends(bytes);
  return bytes;
}

}  // namespace kp::host
