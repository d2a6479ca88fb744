// Which nodes only one arm of a `where` needs. A back end may skip them, and so spare the memory
// that an unwanted gather would read.
#pragma once

#include "program.hpp"

namespace expr {

/// The node is needed only where `test` is true, or only where it is false.
struct Guard {
  Id test = 0;
  bool holds = true;
  auto operator<=>(const Guard&) const = default;
};

/// True for `index == fold(index)`, which asks whether an index is inside its axis.
bool tests_edge(const Program& program, const Node& test);

/// For each node. Tests of a tensor's edge are left out, since they nearly always hold.
std::vector<std::vector<Guard>> guards_of(const Program& program);

}  // namespace expr
