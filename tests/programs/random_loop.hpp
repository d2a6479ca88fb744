// Seeded loops of local `map` steps: every rank, dtype and boundary, with sources and probes.
//
// They use only operators that every device rounds alike, so `--no-fuse` gives their exact result.
#pragma once

#include <cstdint>
#include <string>

namespace kp::test {

/// The grid has about `cells` cells, in extents that divide by nothing in particular.
std::string random_loop(std::uint64_t seed, int cells);

}  // namespace kp::test
