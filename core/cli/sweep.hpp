// --sweep NAME=V1,V2: the same pipeline once for each value of a param.
#pragma once

#include <string>
#include <vector>

namespace kp::host {

struct Sweep {
  std::string param{};
  std::vector<std::string> values{};

  /// Such as "feed=0.03", as --set takes it.
  std::string setting(std::size_t point) const { return param + "=" + values[point]; }
};

Sweep parse_sweep(const std::string& text);

}  // namespace kp::host
