// How a trip's planes are best shared among a GPU's blocks, and how long the trip then takes.
#pragma once

#include "estimate.hpp"

namespace expr::march::gpu {

/// A tile's planes are cut into chunks, one a job. Tiles at an edge are slower, so theirs are
/// shorter.
struct Chunks {
  Int64 interior_planes = 1;
  Int64 edge_planes = 1;
  Int64 jobs = 1;
  double seconds = 0;
};

Chunks choose_chunks(const Layout& layout, const ThreadCost& cost, Int64 resident,
                     const kp_device& device);

/// What every trip reads and writes.
double bytes_a_trip(const Trip& trip);

}  // namespace expr::march::gpu
