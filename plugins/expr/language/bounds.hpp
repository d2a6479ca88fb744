// Interval arithmetic on the nodes that are whole numbers.
#pragma once

#include <span>

#include "program.hpp"

namespace expr {

struct Interval {
  Number low = 0;
  Number high = 0;

  Number magnitude() const { return std::max(-low, high); }
  bool within(Number least, Number most) const { return low >= least && high <= most; }
};

/// None for a node that may be a fraction or not finite. An integer always has bounds.
using Bounds = std::optional<Interval>;

/// `earlier` holds the bounds of the node's arguments, by their Id.
Bounds bounds_of(const Node& node, std::span<const Bounds> earlier);
std::vector<Bounds> bounds_of(const Program& program);

/// A float dtype holds every whole number up to this one.
inline Number largest_count(DType dtype) { return 1 / kp::roundoff(dtype); }

}  // namespace expr
