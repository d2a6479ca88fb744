// What a node means where a number, name, shape or the like is expected. All reject a misfit.
#pragma once

#include <optional>

#include "base/host_tensor.hpp"
#include "pipeline/formula.hpp"
#include "pipeline/node.hpp"

namespace kp::host {

/// Text with the place it came from.
struct Word {
  std::string text{};
  Location where{};
  std::size_t scope = 0;  ///< of a tensor's name: each `use` has its own
};

/// A parsed expression over scalars. `names` pairs each name with its term.
struct Formula {
  std::vector<Term> terms{};
  std::vector<std::pair<std::string, std::size_t>> names{};
};

Word as_word(const Node& node);
Word as_name(const Node& node);
Word key_name(const Entry& entry);
/// The position of the node's text among `choices`, in any case.
std::size_t as_choice(const Node& node, const std::vector<std::string>& choices);
bool as_boolean(const Node& node);
DType as_dtype(const Node& node);

Formula as_formula(const Node& node);
/// The value of `pi` or `inf`.
std::optional<double> named_constant(std::string_view name);
std::optional<Number> try_number(const Node& node);
Number as_number(const Node& node);
Int64 as_integer(const Node& node);
/// Exactly, if the number is whole and fits.
std::optional<Int64> to_integer(const Number& number);

/// One extent or a list. With `one_unknown`, one may be -1.
Shape as_shape(const Node& node, bool one_unknown = false);
/// The shape of a number or of nested lists, and a flat list of their scalars.
std::pair<Shape, std::vector<const Node*>> flatten(const Node& node);
/// A number or nested lists. An integer dtype takes whole numbers only.
HostTensor as_tensor(const Node& node, DType dtype);

}  // namespace kp::host
