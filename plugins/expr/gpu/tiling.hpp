// Which kernel runs a program, and how its work is shared among threads and blocks.
#pragma once

#include <kernelpipe/abi.h>

#include "generate.hpp"

namespace expr::gpu {

// As in kernels/access.cuh.
inline constexpr Int64 block_threads = 256;
inline constexpr Int64 resident_blocks = 4;

enum class Kernel : std::uint8_t { map, reduce, transpose };

struct Tiling {
  Kernel kernel = Kernel::map;
  Constants constants{};
  Int64 blocks = 1;
  Int64 partials = 0;  ///< how many Totals the workspace holds
};

/// `depth` is how many packets a thread has in flight, or 0 to derive it from the program.
Tiling choose_tiling(const Program& program, const kp_device& device, Int64 depth = 0);

/// Roughly how long the program keeps the chip busy. Refuses one that a kernel cannot hold.
double busy_seconds(const Program& program, const kp_device& device);

}  // namespace expr::gpu
