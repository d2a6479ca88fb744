// Which kernel runs a program, and how its work is shared among threads and blocks.
#pragma once

#include <kernelpipe/abi.h>

#include "../language/program.hpp"

namespace expr::gpu {

// As in kernels/access.cuh.
inline constexpr Int64 block_threads = 256;
inline constexpr Int64 resident_blocks = 4;

inline constexpr Int64 most_blocks = 1 << 30;

enum class Kernel : std::uint8_t { map, reduce, rows, transpose };

/// Members of the generated struct that tell a kernel how to share out the work.
using Constants = std::vector<std::pair<std::string, Int64>>;

struct Tiling {
  Kernel kernel = Kernel::map;
  Constants constants{};
  Int64 blocks = 1;
  std::optional<std::size_t> run_axis{};  ///< along which transposed loads take packets
  Int64 threads = block_threads;
  Int64 cluster_blocks = 1;
  Int64 partials = 0;                       ///< how many Totals the workspace holds
  Int64 sweeps = 1;                         ///< how often the inputs are loaded
  std::optional<std::size_t> held_input{};  ///< of an epilogue, whose kernel has it in registers
};

/// `depth` is how many packets a thread has in flight, or 0 to derive it from the program.
Tiling choose_tiling(const Program& program, const kp_device& device, Int64 depth = 0);

Tiling tile_reduce(const Program& program, Int64 multiprocessors, Int64 depth);
Tiling tile_rows(const Program& program, const kp_device& device, Int64 depth);

/// How many blocks should share a sum of `turns` tiles. Several waves of them even out the
/// multiprocessors, but each block must load enough to repay adding up its totals.
Int64 blocks_to_sum(Int64 turns, Int64 multiprocessors);

/// The most that one result's totals take.
Int64 totals_bytes(const Program& program);

/// Roughly how long the program keeps the chip busy. Refuses one that a kernel cannot hold.
double busy_seconds(const Program& program, const kp_device& device);

}  // namespace expr::gpu
