// One operand's way from global memory, through a stage of shared memory, into a warp's registers.
//
// A stage keeps the operand's rows as they lie in memory, cut into panels that are 128 bytes wide.
// Within a panel's row the pieces are shuffled by the row's number, so that reading down a column
// meets no bank twice.
#pragma once

#include "ampere/arguments.cuh"
#include "ampere/ptx.cuh"

namespace matmul::staged {

/// The values of k that a team takes from a stage. With two planes, each fills half of a row.
inline constexpr int team_depth = step_bytes / sizeof(Stored) / planes;
inline constexpr int stage_depth = team_depth * shape.teams;

template <const Side& side>
struct Panels {
  static constexpr int bytes = shape.operand_bytes(side.lines, side.along_k, sizeof(Stored));
  static constexpr int rows = side.along_k ? side.lines : stage_depth;
  static constexpr int row_bytes =
      side.along_k ? step_bytes * shape.teams : side.lines * sizeof(Stored);
  /// ldmatrix reads 16 bytes of eight rows, and plain loads 32 bytes of four.
  static constexpr bool suits_ldmatrix =
      sizeof(Stored) == 2 || (sizeof(Stored) == 4 && side.along_k);

  static constexpr unsigned shuffle(unsigned row) {
    return suits_ldmatrix ? row % 8 * 16 : row % 4 * 32;
  }

  static __device__ unsigned place(unsigned row, unsigned byte) {
    return (byte / 128 * rows + row) * 128 + (byte % 128 ^ shuffle(row));
  }

  /// Goes on from a place by constants that share no bit with its row or its byte.
  static __device__ unsigned moved(unsigned place, int down, int right) {
    return (place ^ right % 128 ^ shuffle(down)) + (right / 128 * rows + down) * 128;
  }
};

/// Of a stage's copies.
struct Part {
  int index = 0;
  int count = 1;

  constexpr bool is_last() const { return index + 1 == count; }
};

/// A thread's share of copying the tile's lines, one stage after another.
template <const Side& side>
class Loader {
public:
  __device__ Loader(const Source& source, Int64 matrix, int first_line, int lines, int first_k,
                    int depth) {
    const int row = threadIdx.x / across;
    const int byte = threadIdx.x % across * side.copy_bytes;
    const int column = (planes == 2 ? byte % (step_bytes / 2) : byte) / sizeof(Stored);
    const int line = first_line + (side.along_k ? row : column);
    const int k = first_k + (side.along_k ? column : row);
    next_ = source.data + matrix * source.matrix_size + (side.along_k ? line : k) * source.pitch +
            (side.along_k ? first_k * planes : first_line) * Int64{sizeof(Stored)} + byte;
    pitch_ = source.pitch;
    place_ = Layout::place(row, byte);
    lines_left_ = lines - line;
    k_left_ = first_k + depth - k;
    // Works all this out now, while the previous kernel may still be running.
    asm volatile("" : "+l"(next_), "+r"(place_), "+r"(lines_left_), "+r"(k_left_));
  }

  /// Zeros stand for what lies past an edge.
  __device__ void start_copies(ptx::Address panels, bool is_needed, Part part) {
    constexpr int copies = kp::ceil_div(Layout::rows, down) * kp::ceil_div(Layout::row_bytes, span);
    int copy = 0;
#pragma unroll
    for (int row = 0; row < Layout::rows; row += down) {
#pragma unroll
      for (int byte = 0; byte < Layout::row_bytes; byte += span) {
        if (copy++ * part.count / copies != part.index) continue;
        const bool in_tile =
            (row + down <= Layout::rows || row + threadIdx.x / across < Layout::rows) &&
            (byte + span <= Layout::row_bytes ||
             byte + threadIdx.x % across * side.copy_bytes < Layout::row_bytes);
        const int column = byte / sizeof(Stored);
        const bool present =
            (side.along_k ? row : column) < lines_left_ && (side.along_k ? column : row) < k_left_;
        ptx::start_copy<side.copy_bytes, side.splits_sectors>(
            panels + Layout::moved(place_, row, byte), next_ + row * pitch_ + byte,
            is_needed && in_tile, present);
      }
    }
    if (!part.is_last()) return;
    next_ += side.along_k ? Layout::row_bytes : stage_depth * pitch_;
    k_left_ -= stage_depth;
  }

private:
  using Layout = Panels<side>;

  // A power of two of threads go along a row, and divide its panels evenly. They cover eight rows
  // at once, or a multiple; or four, if a warp would else take half a line from each of two rows,
  // which meet in the same banks.
  static constexpr int threads_along(int tried) {
    const int fewest_rows = tried * side.copy_bytes < step_bytes ? 4 : 8;
    const bool may_grow =
        tried * side.copy_bytes < Layout::row_bytes && tried < 32 &&
        kp::round_up(Layout::row_bytes, step_bytes) % (2 * tried * side.copy_bytes) == 0 &&
        shape.threads() % (2 * tried * fewest_rows) == 0;
    return may_grow ? threads_along(2 * tried) : tried;
  }
  static constexpr int across = threads_along(1);
  static constexpr int down = shape.threads() / across;
  static constexpr int span = across * side.copy_bytes;
  static_assert(planes == 1 || (span == step_bytes && shape.teams == 1));

  const char* next_;
  Int64 pitch_;
  unsigned place_;
  int lines_left_;
  int k_left_;
};

/// 16 lines by one mma's depth. For a, that is what one mma takes; for b, what two do.
struct Fragment {
  using Word = std::conditional_t<sizeof(Stored) == 8, double, unsigned>;
  static constexpr int depth = sizeof(Stored) == 2 ? 16 : 8;
  Word words[4];
};

/// Finds a lane's words among a warp's lines.
template <const Side& side, bool is_b, int warp_lines>
class Reader {
public:
  static constexpr int groups = warp_lines / 16;

  __device__ Reader(int first_line, int team) {
    const int lane = threadIdx.x % 32;
    // ldmatrix wants each lane to name one row of an 8 x 8 matrix.
    const int quarter = Layout::suits_ldmatrix ? lane / 8 : 0;
    const int line = line_of(quarter) + (!Layout::suits_ldmatrix ? lane / 4
                                         : side.along_k          ? lane % 8
                                                                 : 0);
    const int k = team * Fragment::depth + k_of(quarter) +
                  (!Layout::suits_ldmatrix ? lane % 4
                   : side.along_k          ? 0
                                           : lane % 8);
#pragma unroll
    for (int group = 0; group < (side.along_k ? 1 : groups); ++group) {
      const int own = first_line + group * 16 + line;
      places_[group] = side.along_k ? Layout::place(own, k * sizeof(Stored))
                                    : Layout::place(k, own * sizeof(Stored));
    }
  }

  /// `part` counts the team's fragments along k, where the teams take turns. Those of a second
  /// plane follow those of the first.
  __device__ Fragment read(ptx::Address panels, int group, int part) const {
    const auto address = [&](int line, int k) {
      k += part * shape.teams * Fragment::depth;
      if (side.along_k)
        return panels + Layout::moved(places_[0], group * 16 + line, k * sizeof(Stored));
      return panels + Layout::moved(places_[group], k, line * sizeof(Stored));
    };
    Fragment fragment;
    if constexpr (Layout::suits_ldmatrix) {
      const uint4 words = ptx::load_matrices<!side.along_k>(address(0, 0));
      fragment.words[0] = words.x, fragment.words[1] = words.y;
      fragment.words[2] = words.z, fragment.words[3] = words.w;
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const ptx::Address from = address(line_of(i), k_of(i));
        if constexpr (sizeof(Stored) == 8) {
          fragment.words[i] = ptx::load_double(from);
        } else {
          fragment.words[i] = __float_as_uint(ptx::load_float(from));
        }
      }
    }
    return fragment;
  }

private:
  using Layout = Panels<side>;

  // Where each of a fragment's four words lies, in the order in which mma wants its registers.
  static constexpr int line_of(int word) { return (is_b ? word / 2 : word % 2) * 8; }
  static constexpr int k_of(int word) { return (is_b ? word % 2 : word / 2) * Fragment::depth / 2; }

  unsigned places_[side.along_k ? 1 : groups];
};

}  // namespace matmul::staged
