#include "base/encoding.hpp"

#include <bit>
#include <optional>

namespace kp::host {
namespace {

using namespace std::string_view_literals;

constexpr char32_t replacement = 0xfffd;

struct WideEncoding {
  std::size_t unit_bytes;
  bool big_endian;
};

// With no byte-order mark, the zeros round a first ASCII character tell, as in YAML 1.2.
std::optional<WideEncoding> wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return WideEncoding{4, false};
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return WideEncoding{4, true};
  if (bytes.starts_with("\xff\xfe")) return WideEncoding{2, false};
  if (bytes.starts_with("\xfe\xff")) return WideEncoding{2, true};
  std::string zeros;
  for (const char byte : bytes.substr(0, 4)) zeros += byte == 0 ? '0' : 'x';
  if (zeros == "x000") return WideEncoding{4, false};
  if (zeros == "000x") return WideEncoding{4, true};
  if (zeros.starts_with("x0")) return WideEncoding{2, false};
  if (zeros.starts_with("0x")) return WideEncoding{2, true};
  return std::nullopt;
}

void append_utf8(std::string& text, char32_t code) {
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) code = replacement;
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  unsigned following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80U >> following) | (code >> (6 * following)));
  while (following-- > 0) text += static_cast<char>(0x80U | ((code >> (6 * following)) & 0x3fU));
}

std::string from_wide(std::string_view bytes, WideEncoding encoding) {
  const std::size_t width = encoding.unit_bytes;
  const std::size_t count = bytes.size() / width;
  const auto unit = [&](std::size_t index) {
    char32_t value = 0;
    for (std::size_t i = 0; i < width; ++i) {
      const char byte = bytes[index * width + (encoding.big_endian ? i : width - 1 - i)];
      value = (value << 8U) | static_cast<unsigned char>(byte);
    }
    return value;
  };
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    char32_t code = unit(i);
    const bool surrogate_pair =
        (code >> 10U) == 0x36 && i + 1 < count && (unit(i + 1) >> 10U) == 0x37;
    if (surrogate_pair) code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(++i) & 0x3ffU);
    append_utf8(text, code);
  }
  if (bytes.size() % width != 0) append_utf8(text, replacement);
  return text;
}

bool is_utf8(std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size();) {
    const auto lead = static_cast<unsigned char>(bytes[i++]);
    if (lead < 0x80) continue;
    if (lead < 0xc2 || lead > 0xf4) return false;
    const int length = std::countl_one(lead);
    char32_t code = lead & (0x7fU >> length);
    for (int taken = 1; taken < length; ++taken, ++i) {
      if (i == bytes.size() || (bytes[i] & 0xc0) != 0x80) return false;
      code = (code << 6U) | (bytes[i] & 0x3fU);
    }
    const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    if (overlong || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return false;
  }
  return true;
}

std::string from_latin1(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) append_utf8(text, static_cast<unsigned char>(byte));
  return text;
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
  const std::optional<WideEncoding> wide = wide_encoding(bytes);
  if (wide) bytes = from_wide(bytes, *wide);
  if (bytes.starts_with(utf8_mark)) bytes.erase(0, utf8_mark.size());
  if (!wide && !is_utf8(bytes)) bytes = from_latin1(bytes);
  unify_line_ends(bytes);
  return bytes;
}

}  // namespace kp::host
