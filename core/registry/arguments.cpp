#include "registry/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "pipeline/yaml.hpp"

namespace kp::host {
namespace {

std::vector<std::string> choices_of(const kp_parameter& parameter) {
  return {parameter.choices, parameter.choices + parameter.choice_count};
}

HostTensor as_integers(const Node& node) {
  const std::span<const Node> items = node.one_or_many();
  HostTensor list({DType::int64, {std::ssize(items)}});
  std::ranges::transform(items, list.as<Int64>(), as_integer);
  return list;
}

Argument convert(const kp_parameter& parameter, const Node& node) {
  Argument argument{
      .name = parameter.name, .type = static_cast<Type>(parameter.type), .where = node.where};
  switch (argument.type) {
    case Type::boolean: argument.integer = as_boolean(node) ? 1 : 0; break;
    case Type::integer: argument.integer = as_integer(node); break;
    case Type::number:
      argument.integer = to_integer(as_number(node)).value_or(0);
      argument.number = as_number(node).real;
      return argument;
    case Type::choice:
      argument.text = parameter.choices[as_choice(node, choices_of(parameter))];
      break;
    case Type::text: argument.text = as_word(node).text; break;
    case Type::integers: argument.array = as_integers(node); break;
    case Type::array: argument.array = as_tensor(node, DType::float64); break;
    case Type::dtype: argument.text = to_string(as_dtype(node)); break;
    case Type::expression:
      as_word(node);
      argument.text = node.formula;
      break;
  }
  argument.number = static_cast<double>(argument.integer);
  return argument;
}

std::string nested_lists(const Tensor& tensor, std::size_t axis, Int64& next) {
  if (axis == tensor.shape.size()) return format_element(tensor, next++);
  std::vector<std::string> items(tensor.shape[axis]);
  for (std::string& item : items) item = nested_lists(tensor, axis + 1, next);
  return "[" + joined(items) + "]";
}

}  // namespace

Argument argument_from_text(const kp_parameter& parameter, const std::string& text) {
  Argument argument =
      convert(parameter, text.starts_with('[') ? parse_yaml("default", text) : Node(text, {}));
  argument.where = {};
  return argument;
}

std::optional<Argument> default_argument(const kp_parameter& parameter) {
  if (parameter.default_value == nullptr) return std::nullopt;
  Argument argument = argument_from_text(parameter, parameter.default_value);
  argument.is_default = true;
  return argument;
}

std::vector<Argument> bind_arguments(const Operation& operation, std::span<const Entry> written,
                                     const Location& step) {
  std::vector<std::string> keys{"in", "out", "impl", "config", "name"};
  for (const kp_parameter* parameter : operation.parameters()) keys.emplace_back(parameter->name);
  const Node map(std::vector(written.begin(), written.end()), step);
  require_keys(map, "this " + operation.name + " step", keys);

  std::vector<Argument> arguments;
  for (const kp_parameter* parameter : operation.parameters()) {
    const std::optional<Argument> fallback = default_argument(*parameter);
    if (const Node* node = find(map, parameter->name)) {
      Argument& argument = arguments.emplace_back(convert(*parameter, *node));
      argument.is_default = fallback && to_string(*fallback) == to_string(argument);
    } else if (fallback) {
      arguments.push_back(*fallback);
    } else if (parameter->required != 0) {
      reject(step, fmt::format("{} needs `{}`", operation.name, parameter->name),
             text_or_empty(parameter->help));
    }
  }
  return arguments;
}

std::string to_string(const Argument& argument) {
  Int64 next = 0;
  switch (argument.type) {
    case Type::boolean: return argument.integer != 0 ? "true" : "false";
    case Type::integer: return fmt::to_string(argument.integer);
    case Type::number:
      return argument.integer != 0 ? fmt::to_string(argument.integer)
                                   : fmt::to_string(argument.number);
    case Type::integers:
    case Type::array: return nested_lists(argument.array, 0, next);
    default: return std::string(trimmed(to_yaml(Node(argument.text, {}))));
  }
}

std::string describe_type(const kp_parameter& parameter) {
  if (parameter.type == KP_PARAMETER_CHOICE) return joined(choices_of(parameter), " | ");
  constexpr std::array names{"boolean",  "integer",      "number", "choice",    "text",
                             "integers", "nested lists", "dtype",  "expression"};
  return names.at(parameter.type);
}

}  // namespace kp::host
