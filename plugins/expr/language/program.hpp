// The typed form that every operation and every fused group is lowered to, and that every
// implementation runs: a graph of scalar nodes, evaluated at each element of one domain.
#pragma once

#include <array>
#include <compare>
#include <kernelpipe/error.hpp>
#include <kernelpipe/expression/tree.hpp>
#include <kernelpipe/tensor.hpp>
#include <limits>

#include "../operators.hpp"

namespace expr {

using kp::DType;
using kp::Shape;
using kp::expression::Op;

using Id = std::size_t;  ///< a position in Program::nodes

/// Holds any value of any dtype exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

enum class Kind : std::uint8_t {
  constant,    ///< `bits`
  coordinate,  ///< along `axis`, whose extent is `bits`
  load,        ///< from `input`, as `access` says; `bits` beyond a constant boundary
  gather,      ///< from `input`, at a row-major index that is in range
  fold,        ///< an index into an axis whose extent is `bits`, by `access.boundary`
  convert,     ///< to `dtype`
  apply,       ///< `op`, on arguments of its own dtype; a truth is 0 or 1 in that dtype
  random,      ///< `op`, uniform or normal, from a seed and a row-major index
  /// Its argument over the reduced axes, by `op`: add, min or max. Given a place too, it is the
  /// first place of that min or max.
  total,
  spread,  ///< a value made from totals, at each element of the row that they came from
};

/// How often a node's value changes.
enum class Rate : std::uint8_t { uniform, element, total };

/// Reads start + sum(strides * fold(coordinates + offsets)). A broadcast axis has stride 0.
struct Access {
  Int64 start = 0;
  Shape strides{};
  Shape offsets{};
  Boundary boundary = Boundary::constant;

  bool is_shifted() const { return offsets != Shape(offsets.size()); }
  auto operator<=>(const Access&) const = default;
};

/// A 16-bit float is only loaded, converted and stored.
struct Node {
  Kind kind = Kind::constant;
  DType dtype = DType::int64;
  Op op = Op::integer;
  std::vector<Id> arguments{};
  Int64 bits = 0;  ///< an integer, or the bits of a double
  std::size_t input = 0;
  std::size_t axis = 0;
  Access access{};
  Rate rate = Rate::uniform;

  Number number() const {
    return is_float(dtype) ? static_cast<Number>(kp::bits_as<double>(bits)) : bits;
  }
  bool finds_place() const { return kind == Kind::total && arguments.size() == 2; }
  auto operator<=>(const Node&) const = default;
};

struct Output {
  Id value = 0;
  bool per_element = true;  ///< otherwise there is one value for each total
};

struct Program {
  std::vector<kp::TensorType> inputs{};
  std::vector<Node> nodes{};  ///< arguments come first, and every node is needed
  std::vector<Output> outputs{};

  /// Seen as [outer, length, inner], of which totals run over the middle. Unless some axes
  /// survive a reduction, outer and inner are 1. It has at least one axis.
  Shape domain{};
  Int64 outer = 1;
  Int64 length = 1;
  Int64 inner = 1;
  /// Under --distribute, `outer` of the whole step. It decides the order of a row's sum, which so
  /// stays the same on any number of ranks.
  Int64 whole_outer = 1;

  Int64 size() const { return outer * length * inner; }
  Int64 size(const Output& output) const { return output.per_element ? size() : outer * inner; }
  std::vector<Id> totals() const;
  /// True if totals are used at the elements, which takes several phases over each row.
  bool spreads() const;
  /// For each node, the first phase in which it can be computed. A phase sweeps the row, and then
  /// finishes its totals.
  std::vector<int> phases() const;
  /// True if the load reads each element of the domain at that element's own row-major index.
  bool is_dense(const Access& access) const;
  /// A bit for each input that the first output may overwrite.
  std::uint64_t overwritable_inputs() const;
  /// The least traffic to and from memory.
  double bytes() const;
  /// Arithmetic at each element, in additions.
  double work() const;
};

Shape dense_strides(const Shape& shape);

/// True for a node that is worth keeping, where a later phase needs it again.
bool is_dear(const Program& program, const Node& node);

/// What an `apply` node costs.
double additions_for(const Program& program, const Node& node);

void drop_unused_nodes(Program& program);

/// False if a kept axis lies between two reduced ones, so that normalise() would reorder them.
bool are_adjacent(const Shape& domain, std::uint32_t reduced_axes);

/// Drops the nodes that no output needs, moves the reduced axes together, and merges the axes
/// that nothing tells apart. Sets outer, length and inner.
void normalise(Program& program, std::uint32_t reduced_axes);

/// True for the operators that math libraries round differently.
constexpr bool is_inexact(Op op) { return op == Op::power || (op >= Op::exp && op <= Op::erf); }

}  // namespace expr
