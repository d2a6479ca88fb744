#include "measure/html/markup.hpp"

#include <algorithm>

namespace kp::host::html {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      case '\'': safe += "&#39;"; break;
      default: safe += c;
    }
  }
  return safe;
}

std::string colour_class(const std::string& impl) {
  constexpr std::array<std::string_view, 6> usual{"tuned",  "shared", "naive",
                                                  "cublas", "cpu",    "reference"};
  return "c" + std::to_string(std::ranges::find(usual, impl) - usual.begin());
}

}  // namespace kp::host::html
