#include "pipeline/scalars.hpp"

#include <fmt/format.h>
#include <kernelpipe/abi.h>

#include <algorithm>
#include <kernelpipe/expression/parse.hpp>
#include <kernelpipe/rounding.hpp>
#include <numbers>
#include <utility>

#include "base/text.hpp"
#include "pipeline/scan.hpp"

namespace kp::host {
namespace {

using Kind = Node::Kind;
using expression::Op;

constexpr double infinity = std::numeric_limits<double>::infinity();

void require_scalar(const Node& node, const char* what) {
  if (node.is(Kind::scalar)) return;
  reject(node.where, fmt::format("expected {}, not {}", what, node.description()));
}

Word checked_name(Word word) {
  if (is_name(word.text)) return word;
  const bool listed = word.text.find_first_of(", ") != std::string::npos;
  reject(word.where, in_quotes(word.text) + " is not a valid name",
         listed ? "write several names as a list: [a, b]"
                : "names are letters, digits and _, and do not start with a digit");
}

std::optional<double> yaml_special(const std::string& text) {
  constexpr std::size_t longest = 5;
  const std::string word = text.size() <= longest ? lowercase(text) : "";
  if (word == ".inf" || word == "+.inf") return infinity;
  if (word == "-.inf") return -infinity;
  if (word == ".nan" || word == "nan") return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

void collect_scalars(const Node& node, std::span<const Int64> shape,
                     std::vector<const Node*>& scalars) {
  if (shape.empty()) {
    require_scalar(node, "a number");
    scalars.push_back(&node);
    return;
  }
  if (!node.is(Kind::list) || std::ssize(node.items()) != shape[0]) {
    reject(node.where, fmt::format("these lists are ragged: expected a list of {} here", shape[0]));
  }
  for (const Node& item : node.items()) collect_scalars(item, shape.subspan(1), scalars);
}

}  // namespace

Word as_word(const Node& node) {
  require_scalar(node, "text");
  return {node.text, node.where};
}

Word as_name(const Node& node) {
  require_scalar(node, "a name");
  return checked_name({node.text, node.where});
}

Word key_name(const Entry& entry) { return checked_name({entry.key, entry.where}); }

std::size_t as_choice(const Node& node, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, lowercase(node.text), lowercase);
  if (found != choices.end()) return found - choices.begin();
  reject(node.where, fmt::format("{} is not one of {}", node.description(), joined(choices)),
         choices.size() > 2 ? suggestion(node.text, choices) : "");
}

bool as_boolean(const Node& node) {
  const std::string word = lowercase(node.text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  reject(node.where, "expected true or false, not " + node.description());
}

DType as_dtype(const Node& node) {
  const std::string word = lowercase(node.text);
  if (word == "float" || word == "int") {
    reject(node.where, in_quotes(word) + " means one size in C and another in NumPy",
           fmt::format("write {0}32 or {0}64", word));
  }
  std::vector<std::string> names;
  for (const DType dtype : all_dtypes) {
    names.push_back(to_string(dtype));
    const std::string& name = names.back();
    const std::string alias = name.substr(0, name[0] == 'b' ? 2 : 1) + name.substr(name.size() - 2);
    if (word == alias) return dtype;
  }
  return all_dtypes[as_choice(node, names)];
}

Formula as_formula(const Node& node) {
  require_scalar(node, "a number");
  expression::Tree tree;
  try {
    tree = expression::parse(node.formula);
  } catch (const expression::SyntaxError& error) {
    reject(node.where, fmt::format("in {}: {}", in_quotes(node.formula), error.what()));
  }
  Formula formula;
  for (const expression::Node& part : tree) {
    if (part.op >= Op::index)
      reject(node.where, "index, size, shift, at, uniform and normal belong in map and reduce",
             part.op == Op::size ? "a step may use the extent of a tensor: size(x, 0)" : "");
    Term term{part.op};
    // A missing argument repeats the last, so that it never changes the result's type.
    for (std::size_t i = 0; i < std::size(term.arguments) && !part.arguments.empty(); ++i) {
      term.arguments[i] = part.arguments[std::min(i, part.arguments.size() - 1)];
    }
    term.value = part.op == Op::integer ? Number::whole(part.integer) : Number{part.real};
    if (part.op == Op::name) formula.names.emplace_back(part.name, formula.terms.size());
    formula.terms.push_back(term);
  }
  return formula;
}

std::optional<double> named_constant(std::string_view name) {
  if (name == "pi") return std::numbers::pi;
  if (name == "inf") return infinity;
  return std::nullopt;
}

Number as_number(const Node& node) {
  if (const auto special = yaml_special(node.text)) return {*special};
  Formula formula = as_formula(node);
  for (const auto& [name, term] : formula.names) {
    const auto constant = named_constant(name);
    if (!constant) {
      reject(node.where, "expected a number, not " + node.description(),
             "a param is written $" + name);
    }
    formula.terms[term].value = {*constant};
  }
  return evaluate(formula.terms.data(), formula.terms.size());
}

std::optional<Number> try_number(const Node& node) {
  // Most text fails this, which is far quicker than an exception.
  if (!yaml_special(node.text) && !names_in(node.formula).empty()) return std::nullopt;
  try {
    return as_number(node);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Int64> to_integer(const Number& number) {
  if (number.is_integer) return number.integer;
  const bool fits = number.real >= -0x1p63 && number.real < 0x1p63;
  if (!fits || number.real != std::floor(number.real)) return std::nullopt;
  return static_cast<Int64>(number.real);
}

Int64 as_integer(const Node& node) {
  const Number number = as_number(node);
  if (const auto integer = to_integer(number)) return *integer;
  reject(node.where, fmt::format("expected a 64-bit integer, not {}", number.real),
         node.text.find('/') != std::string::npos ? "// divides and rounds down" : "");
}

Shape as_shape(const Node& node, bool one_unknown) {
  Shape shape;
  Shape known;
  for (const Node& item : node.one_or_many()) {
    shape.push_back(as_integer(item));
    if (shape.back() == -1 && std::exchange(one_unknown, false)) continue;
    if (shape.back() < 0) reject(item.where, fmt::format("an extent cannot be {}", shape.back()));
    known.push_back(shape.back());
  }
  if (shape.size() > KP_MAX_RANK) reject(node.where, "a tensor has at most 8 axes");
  if (!is_addressable(known)) {
    reject(node.where, "shape " + kp::to_string(shape) + " is too large for any memory");
  }
  return shape;
}

std::pair<Shape, std::vector<const Node*>> flatten(const Node& node) {
  Shape shape;
  for (const Node* level = &node; level->is(Kind::list); level = level->items().data()) {
    shape.push_back(std::ssize(level->items()));
    if (shape.back() == 0) break;
  }
  if (shape.size() > KP_MAX_RANK) reject(node.where, "a tensor has at most 8 axes");
  std::vector<const Node*> scalars;
  collect_scalars(node, shape, scalars);
  return {shape, scalars};
}

HostTensor as_tensor(const Node& node, DType dtype) {
  const auto lists = flatten(node);
  HostTensor tensor({dtype, lists.first});
  visit(dtype, [&]<class T>(T) {
    T* element = tensor.as<T>();
    for (const Node* scalar : lists.second) {
      if constexpr (is_integer<T>) {
        const Int64 value = as_integer(*scalar);
        if (!std::in_range<T>(value)) {
          reject(scalar->where, fmt::format("{} does not fit {}", value, to_string(dtype)));
        }
        *element++ = static_cast<T>(value);
      } else {
        const Number number = as_number(*scalar);
        *element++ = number.is_integer ? round_to<T>(number.integer) : round_to<T>(number.real);
      }
    }
  });
  return tensor;
}

}  // namespace kp::host
