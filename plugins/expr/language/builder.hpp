// Adds nodes to a program. Equal nodes are shared and constants are folded.
#pragma once

#include <map>

#include "bounds.hpp"

namespace expr {

class Builder {
public:
  const Node& operator[](Id id) const { return nodes_[id]; }
  /// Of an integer node.
  Interval bounds(Id id) const { return bounds_[id].value_or(Interval{}); }
  std::span<const Node> nodes() const { return nodes_; }
  std::vector<Node> take() && { return std::move(nodes_); }

  /// Works out the node's rate, and spreads the totals that it needs at every element.
  Id add(Node node);
  /// The value itself, unless it is made from totals.
  Id spread(Id value);

  Id constant(DType dtype, Number value);
  Id convert(DType dtype, Id value);
  /// The arguments have one dtype.
  Id apply(Op op, std::vector<Id> arguments);
  Id fold(Boundary boundary, Id index, Int64 extent);
  Id row_major(const std::vector<Id>& coordinates, const Shape& shape);
  /// `value` where 0 <= index < extent, and `otherwise` elsewhere.
  Id if_inside(Id index, Int64 extent, Id value, Id otherwise);

private:
  std::optional<bool> decided(Op op, Id a, Id b) const;

  std::vector<Node> nodes_;
  std::vector<Bounds> bounds_;
  std::map<Node, Id> known_;
};

/// Node::bits for a value of this dtype.
Int64 bits_of(DType dtype, Number value);

}  // namespace expr
