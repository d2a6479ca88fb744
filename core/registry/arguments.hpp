// A step's parameters, checked against the schema that its operation declares.
#pragma once

#include "pipeline/scalars.hpp"
#include "registry/registry.hpp"

namespace kp::host {

struct Argument {
  std::string name{};
  Type type = Type::number;
  Int64 integer = 0;
  double number = 0;
  std::string text{};
  HostTensor array{};
  bool is_default = false;
  Location where{};
};

/// In the schema's order, with defaults filled.
std::vector<Argument> bind_arguments(const Operation& operation, std::span<const Entry> written,
                                     const Location& step);

/// The text is a plugin's: one value, or a list in brackets.
Argument argument_from_text(const kp_parameter& parameter, const std::string& text);
std::optional<Argument> default_argument(const kp_parameter& parameter);

/// The value as YAML. Equal values give equal text.
std::string to_string(const Argument& argument);

/// Such as "list of integers".
std::string describe_type(const kp_parameter& parameter);

}  // namespace kp::host
