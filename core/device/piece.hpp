#pragma once

#include <cstddef>

namespace kp::host {

/// One of several copies that do not depend on each other.
struct CopiedPiece {
  std::byte* to;
  const std::byte* from;  ///< null for zeros
  std::size_t bytes;
};

}  // namespace kp::host
