// Which kernel runs a product, how it is cut up, and what lies where in the workspace.
#pragma once

#include "operands.hpp"
#include "standard.hpp"

namespace matmul {

enum class Kernel : std::uint8_t {
  dots,
  thin_tiles,
  small_tiles,
  large_tiles,
  direct,
  tensor_cores,
  staged,
  patches,
  warp_tiles,
};

/// A block's share of the result, how much of k it takes a step, and each thread's share.
struct TileShape {
  int rows;
  int columns;
  int depth;
  int thread_rows;
  int thread_columns;

  constexpr int threads() const { return rows / thread_rows * (columns / thread_columns); }
  constexpr int resident_blocks() const { return thread_columns > 4 ? 1 : 512 / threads(); }
};

constexpr TileShape tile_shape(Kernel kernel, std::size_t element_bytes) {
  if (kernel == Kernel::large_tiles) return {128, 256, 16, 8, 16};  // for float32 alone
  if (kernel == Kernel::thin_tiles) return {128, 16, element_bytes == 8 ? 16 : 32, 4, 4};
  return {64, 64, 16, element_bytes == 8 ? 4 : 8, 4};
}

inline constexpr int tensor_tile_rows = 128;
/// Tile numbers and coordinates have 32 bits there.
inline constexpr Int64 most_tensor_tiles = 1 << 29;
/// How much of each row of a and column of b the tensor-core kernel takes a step.
inline constexpr int step_bytes = 128;
/// The least that the L2 cache hands over.
inline constexpr int sector_bytes = 32;
/// The staged kernel finds so many values of the high plane, and then of the low, in each step.
inline constexpr int interleaved_run = step_bytes / 4;
inline constexpr int dots_block_threads = 256;

inline constexpr int direct_threads = 128;
inline constexpr int direct_rows = 32;
inline constexpr int direct_depth = 64;
constexpr int direct_resident_blocks(int width) { return width == 32 ? 3 : 4; }

/// How a kernel for batches of small products shares them out.
struct BatchedShape {
  int rows = 0;  ///< of a thread's patch, or of a warp's tile
  int columns = 0;
  int depth = 0;      ///< neighbours along k that a thread loads together
  int in_flight = 1;  ///< so many times, before it multiplies
  int sweep = 1;      ///< tiles of a row that a warp takes in turn
  int resident_blocks = 1;

  /// Each is a thread's work, or a warp's.
  constexpr Int64 tasks(const Product& product) const {
    return product.batches * kp::ceil_div(product.m, rows) *
           kp::ceil_div(product.n, columns * sweep);
  }
};
inline constexpr int patch_threads = 256;
inline constexpr int warp_tile_threads = 128;

/// How the kernel in ../ampere divides its tile among warps, and k among its stages.
struct StagedShape {
  int rows = 0;
  int columns = 0;
  int warps_down = 1;
  int warps_across = 1;
  int teams = 1;  ///< of so many warps; each takes its own `step_bytes` of a stage
  int stages = 3;
  int resident_blocks = 1;

  constexpr int threads() const { return warps_down * warps_across * teams * 32; }
  /// An operand that runs across k is kept in whole rows of `step_bytes`.
  constexpr int operand_bytes(int lines, bool along_k, int stored_bytes) const {
    const int kept = along_k ? lines : kp::round_up(lines, step_bytes / stored_bytes);
    return kept * step_bytes * teams;
  }
  /// The padding spreads a warp's sums over the banks.
  constexpr int sums_pitch() const { return columns + 8; }
};

/// Pointers to the inputs and then the outputs of a group with an epilogue.
struct GroupTensors {
  static constexpr int capacity = 16;
  const void* pointers[capacity]{};
};

/// Where the result has too few tiles to fill the GPU, or its last rows have too few to fill a last
/// round, k is cut into slices that run side by side.
struct Slices {
  int count = 1;
  Int64 depth = 0;
  Int64 first_row = 0;  ///< of each matrix; the rows above it are not sliced

  KP_HOST_DEVICE Int64 rows(const Product& product) const { return product.m - first_row; }
  KP_HOST_DEVICE Int64 elements(const Product& product) const {
    return product.batches * rows(product) * product.n;
  }
};

/// How much of k the tensor cores sum at a time for split float32; see ThreeProducts.
enum class Runs : std::uint8_t { whole_steps, half_steps, compensated };

/// Stands for the slice in a row that has none.
inline constexpr int all_of_k = -1;

/// An operand seen as lines of k values: the rows of a, or the columns of b.
struct Factor {
  Int64 matrices = 1;
  Int64 lines = 0;
  Int64 k = 0;
  bool along_k = true;  ///< each line is contiguous; else each k is
  bool mapped = false;

  KP_HOST_DEVICE Int64 inner() const { return along_k ? k : lines; }
  KP_HOST_DEVICE Int64 outer() const { return along_k ? lines : k; }
};

/// An operand rewritten into the workspace for the tensor cores.
struct Copy {
  Int64 pitch = 0;  ///< in elements; 0 if the operand is read where it lies
  std::size_t values = 0;
  std::size_t scales = 0;
};

struct Plan {
  Kernel kernel = Kernel::small_tiles;
  Slices slices{};
  int team = 1;              ///< dots: the threads that share an element
  Int64 whole_elements = 0;  ///< of the product of which this is some rows, if it is
  BatchedShape batched{};
  StagedShape staged{};

  // For the tensor cores.
  int height = tensor_tile_rows;  ///< of a tile
  int width = 0;
  int planes = 0;  ///< float16 values that stand for each float32: 2, or 1 for tf32
  Runs runs = Runs::whole_steps;
  bool in_float64 = false;     ///< on the float64 tensor cores, whatever the dtype
  bool is_transposed = false;  ///< see OneProduct and Tf32Product
  /// TMA is slow to fill in rows past the end of a. So a tile that would hang over moves back, by a
  /// multiple of 16 rows, and leaves those to its neighbour.
  bool backs_off = false;
  /// Neighbouring clusters load more quickly what they have in common. So in a single wave, they
  /// should line up along the operand of which each block loads more.
  bool runs_across = false;
  int cluster_rows = 1;     ///< tiles, one above the other, whose blocks share their loads of b
  int cluster_columns = 1;  ///< likewise side by side, sharing a
  /// 2 where whole copies would leave no room for slices: k is then copied and multiplied a half at
  /// a time, and `factors` and `slices` describe one half.
  int parts = 1;
  Factor factors[2]{};
  Copy copies[2]{};

  // Offsets into the workspace.
  std::size_t partials = 0;
  std::size_t doubts = 0;
  std::size_t workspace_bytes = 0;

  Int64 k_of_a_part() const { return factors[0].k; }
  bool uses_tensor_cores() const {
    return kernel == Kernel::direct || kernel == Kernel::tensor_cores || kernel == Kernel::staged ||
           kernel == Kernel::warp_tiles;
  }
  /// What a multiply-add costs the tensor cores, against one of 16-bit floats.
  double tensor_core_cost(std::size_t element_bytes) const {
    if (in_float64) return 16;  // on Hopper
    return planes == 2 ? 3 : planes == 0 && element_bytes == 4 ? 2 : 1;
  }
  bool is_batched() const { return kernel == Kernel::patches || kernel == Kernel::warp_tiles; }
  int cluster_blocks() const { return cluster_rows * cluster_columns; }
  /// Whether the tensor cores find an operand's lines along k, in a copy or where it lies.
  bool runs_along_k(int input) const { return planes > 0 || factors[input].along_k; }
  /// The most bytes, up to a cache line, that divide an operand's rows as the kernel reads them.
  int row_alignment(int input, Int64 element_bytes) const {
    const Int64 pitch = copies[input].pitch > 0 ? copies[input].pitch : factors[input].inner();
    const Int64 bytes = pitch * element_bytes | step_bytes;
    return static_cast<int>(bytes & -bytes);
  }
  std::size_t next_offset() const { return kp::round_up(static_cast<Int64>(workspace_bytes), 256); }
  /// Adds to the workspace, and returns where.
  std::size_t reserve(Int64 bytes) {
    const std::size_t offset = next_offset();
    workspace_bytes = offset + bytes;
    return offset;
  }
};

}  // namespace matmul
