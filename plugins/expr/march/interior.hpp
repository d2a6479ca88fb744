// Nearly all cells are far from every boundary, wall and source, and need no test for them.
#pragma once

#include "box.hpp"

namespace expr::march {

/// The stage with each test of a coordinate decided as it is nearly everywhere. `edges` gains the
/// coordinates where that is wrong.
Program in_interior(const Program& stage, Edges& edges);

/// Adds an interval to a sorted list of those that neither overlap nor touch.
void add_edge(std::vector<Interval>& edges, Interval edge);

}  // namespace expr::march
