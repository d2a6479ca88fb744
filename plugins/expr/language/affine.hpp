// Indices that are a constant plus multiples of the coordinates, and so need no gather.
#pragma once

#include <map>

#include "bounds.hpp"

namespace expr {

struct Affine {
  /// factor * fold(coordinate + offset), as in an Access.
  struct Term {
    Int64 factor = 0;
    Int64 offset = 0;
    Boundary boundary = Boundary::constant;
    bool operator==(const Term&) const = default;
  };
  using Terms = std::map<std::size_t, Term>;  ///< by axis

  Int64 constant = 0;
  Terms terms{};
};

/// Follows a list of nodes that only grows.
class AffineForms {
public:
  std::optional<Affine> of(std::span<const Node> nodes, Id id);

private:
  std::optional<Affine> derive(const Node& node);

  std::vector<Bounds> bounds_;
  std::vector<std::optional<Affine>> forms_;
  std::map<std::size_t, Int64> extents_;
};

/// Makes a load of each gather whose index is affine. The program is not yet normalised.
void load_affine_gathers(Program& program);

/// An equivalent offset no longer than the boundary's period, so that indices cannot overflow.
Int64 shortened(Int64 offset, Int64 extent, Boundary boundary);

}  // namespace expr
