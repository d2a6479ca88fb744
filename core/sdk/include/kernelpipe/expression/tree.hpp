// The parsed form of an expression: the one language of params, `while`, map and reduce.
#pragma once

#include <array>
#include <cstdint>
#include <kernelpipe/scalar.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kp::expression {

// clang-format off
enum class Op : std::uint8_t {
  integer, real, name,
  negate, add, subtract, multiply, divide, floor_divide, modulo, power,
  less, less_equal, greater, greater_equal, equal, not_equal,
  logical_and, logical_or, logical_not,
  where, min, max, abs, sign, floor, ceil, round, isnan, isinf, isfinite,
  sqrt, exp, expm1, log, log1p, log2, log10, rsqrt,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, atan2, erf,
  index, size, shift, at, uniform, normal,
};
// clang-format on

struct Node {
  Op op = Op::integer;
  Int64 integer = 0;                     ///< of Op::integer
  double real = 0;                       ///< of Op::real
  std::string name{};                    ///< of Op::name; `pi` and `inf` are names too
  std::vector<std::size_t> arguments{};  ///< positions in the tree
  std::size_t offset = 0;                ///< in the text, for messages
};

/// Arguments come before the node that uses them and the root is last, so one loop walks a tree
/// of any depth. Each node is used once.
using Tree = std::vector<Node>;

struct Function {
  std::string_view name;
  Op op;
  std::size_t min_arguments = 1;
  std::size_t max_arguments = 1;
};

inline constexpr std::size_t max_tokens = 10'000;
inline constexpr std::size_t max_nesting = 64;

/// The parser turns min and max of many arguments into pairs, and clip into a max and a min.
inline constexpr std::array<Function, 38> functions{{
    {"where", Op::where, 3, 3},
    {"min", Op::min, 2, max_tokens},
    {"max", Op::max, 2, max_tokens},
    {"clip", Op::min, 3, 3},
    {"pow", Op::power, 2, 2},
    {"abs", Op::abs},
    {"sign", Op::sign},
    {"floor", Op::floor},
    {"ceil", Op::ceil},
    {"round", Op::round},
    {"isnan", Op::isnan},
    {"isinf", Op::isinf},
    {"isfinite", Op::isfinite},
    {"sqrt", Op::sqrt},
    {"rsqrt", Op::rsqrt},
    {"exp", Op::exp},
    {"expm1", Op::expm1},
    {"log", Op::log},
    {"log1p", Op::log1p},
    {"log2", Op::log2},
    {"log10", Op::log10},
    {"sin", Op::sin},
    {"cos", Op::cos},
    {"tan", Op::tan},
    {"asin", Op::asin},
    {"acos", Op::acos},
    {"atan", Op::atan},
    {"sinh", Op::sinh},
    {"cosh", Op::cosh},
    {"tanh", Op::tanh},
    {"atan2", Op::atan2, 2, 2},
    {"erf", Op::erf},
    {"index", Op::index},
    {"size", Op::size},
    {"shift", Op::shift, 1, 9},
    {"at", Op::at, 1, 9},
    {"uniform", Op::uniform, 1, 2},
    {"normal", Op::normal, 1, 2},
}};

/// True for the operators whose result is a float whatever they are given.
KP_HOST_DEVICE constexpr bool makes_float(Op op) {
  return op == Op::divide || (op >= Op::sqrt && op <= Op::erf) || op >= Op::uniform;
}

/// True for the operators whose result is 0 or 1.
KP_HOST_DEVICE constexpr bool makes_truth(Op op) {
  return (op >= Op::isnan && op <= Op::isfinite) || (op >= Op::less && op <= Op::logical_not);
}

}  // namespace kp::expression
