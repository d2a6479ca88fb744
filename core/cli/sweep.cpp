#include "cli/sweep.hpp"

#include "base/error.hpp"

namespace kp::host {
namespace {

// Commas inside brackets belong to a value: `shape=[4,4],[8,8]`.
std::vector<std::string> split_values(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  for (const char c : text) {
    depth += (c == '[' || c == '(' ? 1 : 0) - (c == ']' || c == ')' ? 1 : 0);
    if (c == ',' && depth == 0) {
      values.emplace_back();
    } else {
      values.back() += c;
    }
  }
  return values;
}

}  // namespace

Sweep parse_sweep(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos)
    reject({}, "--sweep expects name=values, such as n=256,512,1024");
  return {text.substr(0, equals), split_values(text.substr(equals + 1))};
}

}  // namespace kp::host
