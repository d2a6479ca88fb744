// Packs buffers into one allocation, letting those that never live together share memory.
#pragma once

#include <cstddef>
#include <vector>

namespace kp::host {

struct Tenancy {
  std::size_t bytes = 0;
  std::size_t first = 0;  ///< the first and last moments in use, inclusive
  std::size_t last = 0;
  std::size_t offset = 0;
};

/// Sets each offset and returns the arena's size. `gap` unused bytes follow each buffer.
std::size_t lay_out(std::vector<Tenancy>& buffers, std::size_t gap = 0);

}  // namespace kp::host
