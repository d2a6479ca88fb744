// Planes in shared memory. Inputs arrive here some steps before they are needed, and rows of
// threads exchange their results here.
#pragma once

#include "kernels/march/copy.cuh"

namespace expr::march {

/// `offset` is in bytes. `origin` is where the tile's first column lies in a row of `pitch` cells.
template <class T, int offset, int slots, class Apron, int origin, int pitch>
class Ring {
public:
  explicit Ring(const Place& place) : place_(place), head_(own_cell() * sizeof(T)) {
#pragma unroll
    for (int round = 0; round < remembered; ++round) sources_[round] = opaque(source<false>(round));
  }

  /// Moves on to the next step.
  __forceinline__ void turn() { head_ = earlier(slots - 1); }

  /// Starts the copy of the plane that will be the newest `ahead` steps from now. The threads take
  /// its packets in turn, so the copy is coalesced however the grid's rows are aligned. Off the
  /// grid, the ring gets the `padding` if there is one, and else the far side's cells.
  template <bool interior, class... Padding>
  __forceinline__ void fetch(const T* tensor, int plane, int ahead, Padding... padding) {
    // Such a plane would be gone before any step reads it, and its copy would race a later one.
    if (ahead <= prefetch - slots) return;
    constexpr bool pads = sizeof...(padding) > 0;
    constexpr bool straight = interior || pads;
    const Index from = int(plane_at<straight>(plane)) * plane_cells;
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      if ((round + 1) * tile_threads > packets && packet_index(round) >= packets) continue;
      T* const to = address(slots - ahead, row_of(round), column_of(round));
      if constexpr (pads && !interior) {
        if (!place_.is_on_grid(plane, row_of(round), column_of(round))) {
          Packet<T, copied>::fill(to, padding...);
          continue;
        }
      }
      start_copy<copied>(
          to, tensor + (from + (round < remembered ? sources_[round] : source<straight>(round))));
    }
  }

  /// The thread's columns and some to each side, from the row `below` its own, `age` steps ago.
  template <int age, int below, int left, int right>
  __forceinline__ auto read() const {
    constexpr int before = kp::round_up(left, packet), after = kp::round_up(right, packet);
    Cells<T, before, after> values;
#pragma unroll
    for (int i = -before; i < cells + after; i += packet)
      Packet<T, packet>::load(&values[i], near(age, below, i));
    return values;
  }

  __forceinline__ void write(const Cells<T>& values) {
#pragma unroll
    for (int i = 0; i < cells; i += packet) Packet<T, packet>::store(near(0, 0, i), &values[i]);
  }

  /// The lanes of a row exchange their cells, and then store packets in turn.
  __forceinline__ void store(const Place& place, T* tensor, int plane, const Cells<T>& values) {
    write(values);
    __syncwarp();
    T* const first = place.address(tensor, plane, place.lane * copied);
#pragma unroll
    for (int start = 0; start < width; start += lanes * copied) {
      const int column = start + place.lane * copied;
      T moving[copied];
      Packet<T, copied>::load(moving, address(0, place.row, column));
      if (place.owns(column)) Packet<T, copied>::store(first + start, moving);
    }
  }

private:
  static constexpr int packet = at_once<T, cells>;
  static constexpr int copied = at_once<T, alignment>;
  static constexpr unsigned plane_bytes =
      (Apron::above + tiles_a_block * rows + Apron::below) * pitch * sizeof(T);

  // A fetch takes some rounds of one packet a thread. A register remembers where the first few lie.
  static constexpr int across = (Apron::left + width + Apron::right) / copied;
  static constexpr int packets = (Apron::above + rows + Apron::below) * across;
  static constexpr int rounds = kp::ceil_div(packets, tile_threads);
  static constexpr int remembered = rounds <= 2 ? rounds : 0;

  __forceinline__ int packet_index(int round) const {
    return round * tile_threads + place_.row * lanes + place_.lane;
  }
  __forceinline__ int row_of(int round) const {
    if (across == lanes) return round * rows + place_.row - Apron::above;
    return grid_rows == 1 ? 0 : int(unsigned(packet_index(round)) / across) - Apron::above;
  }
  __forceinline__ int column_of(int round) const {
    const int index = packet_index(round);
    return (across == lanes  ? place_.lane
            : grid_rows == 1 ? index
                             : int(unsigned(index) % across)) *
               copied -
           Apron::left;
  }
  template <bool on_grid>
  __forceinline__ int source(int round) const {
    return place_.in_plane<on_grid>(row_of(round), column_of(round));
  }

  // Threads with several packets each would collide in the banks, so then a gap follows each 128
  // bytes.
  __forceinline__ static int skewed(int column) {
    const int index = origin + column;
    return cells == packet ? index : index + int(unsigned(index) / (128 / sizeof(T))) * packet;
  }
  __forceinline__ int own_column() const { return place_.lane * cells; }
  __forceinline__ int own_cell() const {
    return (Apron::above + place_.tile_in_block * rows + place_.row) * pitch + skewed(own_column());
  }

  // A difference that is negative is huge when unsigned, so the lesser of the two is in the ring.
  __forceinline__ unsigned earlier(int age) const {
    const unsigned back = age % slots * plane_bytes;
    return back == 0 ? head_ : min(head_ - back, head_ + (slots * plane_bytes - back));
  }

  __forceinline__ T* address(int age, int row, int column) const {
    return shared_at<T>(earlier(age)) + offset / int{sizeof(T)} +
           ((row - place_.row) * pitch + skewed(column) - skewed(own_column()));
  }

  // The cell `i` past the thread's first. No gap falls among a thread's own cells.
  __forceinline__ T* near(int age, int below, int i) const {
    const int within = (i % cells + cells) % cells;
    return address(age, place_.row + below, own_column() + i - within) + within;
  }

  const Place& place_;
  unsigned head_;  // the thread's first cell in the plane of this step
  int sources_[2] = {};
};

}  // namespace expr::march
