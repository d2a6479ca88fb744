// An expression as text, in which the calls of some functions are replaced.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace expr {

struct FunctionCall {
  std::string function;
  std::vector<std::string> written;    ///< its arguments
  std::vector<std::string> arguments;  ///< the same, with their own calls replaced

  std::string text() const;
};

/// `replace` sees every call, inner ones first.
std::string replace_calls(std::string_view expression,
                          const std::function<std::string(const FunctionCall&)>& replace);

/// What an expression adds up, each with its sign and without spaces: "+a*b", "-1".
std::vector<std::string> terms_of(std::string_view expression);

}  // namespace expr
