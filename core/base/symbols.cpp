#include "base/symbols.hpp"

#include <boost/core/demangle.hpp>
#include <regex>

namespace kp::host {

std::string short_name(const std::string& mangled) {
  const std::string full = boost::core::demangle(mangled.c_str());
  std::string name;
  int angles = 0;
  int parentheses = 0;
  for (const char letter : full) {
    if (letter == '(' && angles == 0) ++parentheses;
    if (parentheses > 0) {
      parentheses += letter == ')' && angles == 0 ? -1 : 0;
      continue;
    }
    angles += letter == '<' ? 1 : letter == '>' ? -1 : 0;
    name += letter;
    if (angles == 0 && (letter == ':' || letter == ' ')) name.clear();
  }
  static const std::regex qualifier(R"((\w+|\(anonymous namespace\))::)");
  return std::regex_replace(name, qualifier, "");
}

}  // namespace kp::host
