#include "spelling.hpp"

#include <stdexcept>

#include "text.hpp"

namespace expr::gpu {
namespace {

const char* pattern_of(Op op) {
  switch (op) {
    case Op::negate: return "negate($0)";
    case Op::add: return "add($0, $1)";
    case Op::subtract: return "subtract($0, $1)";
    case Op::multiply: return "multiply($0, $1)";
    case Op::divide: return "divide($0, $1)";
    case Op::floor_divide: return "floor_divide($0, $1)";
    case Op::modulo: return "modulo($0, $1)";
    case Op::power: return "exponentiate($0, $1)";
    case Op::less: return "$0 < $1";
    case Op::less_equal: return "$0 <= $1";
    case Op::equal: return "$0 == $1";
    case Op::not_equal: return "$0 != $1";
    case Op::where: return "$0 != 0 ? $1 : $2";
    case Op::min: return "minimum($0, $1)";
    case Op::max: return "maximum($0, $1)";
    case Op::abs: return "absolute($0)";
    case Op::sign: return "sign($0)";
    case Op::floor: return "floor($0)";
    case Op::ceil: return "ceil($0)";
    case Op::round: return "rint($0)";
    case Op::sqrt: return "sqrt($0)";
    case Op::rsqrt: return "rsqrt($0)";
    case Op::exp: return "exp($0)";
    case Op::expm1: return "expm1($0)";
    case Op::log: return "log($0)";
    case Op::log1p: return "log1p($0)";
    case Op::log2: return "log2($0)";
    case Op::log10: return "log10($0)";
    case Op::sin: return "sin($0)";
    case Op::cos: return "cos($0)";
    case Op::tan: return "tan($0)";
    case Op::asin: return "asin($0)";
    case Op::acos: return "acos($0)";
    case Op::atan: return "atan($0)";
    case Op::sinh: return "sinh($0)";
    case Op::cosh: return "cosh($0)";
    case Op::tanh: return "tanh($0)";
    case Op::atan2: return "atan2($0, $1)";
    case Op::erf: return "erf($0)";
    default: throw std::logic_error("an operator was not lowered");
  }
}

}  // namespace

std::string substitute(std::string_view pattern, const std::vector<std::string>& values) {
  std::string text;
  for (std::size_t at = 0; (at = pattern.find('$')) != std::string_view::npos;) {
    text.append(pattern.substr(0, at)).append(values.at(pattern[at + 1] - '0'));
    pattern.remove_prefix(at + 2);
  }
  return text.append(pattern);
}

const char* type_name(DType dtype) {
  constexpr std::array names{"float", "double", "kp::Half", "kp::BFloat16", "Int32", "Int64"};
  return names[static_cast<std::size_t>(dtype)];
}

std::string boundary_name(Boundary boundary) {
  constexpr std::array names{"constant", "nearest", "wrap", "reflect", "mirror"};
  return format("Boundary::$0", names[static_cast<std::size_t>(boundary)]);
}

// By its bits, which is exact, and serves NaN, the infinities and the least integer too.
std::string literal(const Node& node) {
  return format(is_float(node.dtype) ? "kp::cast<$0>(kp::bits_as<double>($1UL))" : "$0($1UL)",
                type_name(node.dtype), std::to_string(static_cast<std::uint64_t>(node.bits)));
}

std::string spell(const Node& node, const std::vector<std::string>& arguments) {
  switch (node.kind) {
    case Kind::constant: return literal(node);
    case Kind::fold:
      return format("fold<$0>($1, $2, $3)", type_name(node.dtype),
                    boundary_name(node.access.boundary), arguments[0], node.bits);
    case Kind::random:
      return format("draw_$0<$1>($2, $3)", node.op == Op::uniform ? "uniform" : "normal",
                    type_name(node.dtype), arguments[0], arguments[1]);
    case Kind::convert: return format("convert<$0>($1)", type_name(node.dtype), arguments[0]);
    default: return substitute(pattern_of(node.op), arguments);
  }
}

}  // namespace expr::gpu
