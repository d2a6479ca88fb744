// Planes in shared memory. Inputs arrive here some steps before they are needed, and rows of
// threads exchange their results here.
#pragma once

#include "kernels/march/copy.cuh"

namespace expr::march {

/// `offset` is in bytes. `origin` is where the tile's first column lies in a row of `pitch` cells.
template <class T, int offset, int slots, class Apron, int origin, int pitch>
class Ring {
public:
  explicit Ring(const Place& place) : place_(place), head_(in_plane(place.row, own_column())) {}

  /// Moves on to the next step.
  __forceinline__ void turn() { head_ = earlier(slots - 1); }

  /// Starts the copy of the plane that will be the newest `ahead` steps from now. The threads take
  /// its packets in turn, so the copy is coalesced however the grid's rows are aligned. Off the
  /// grid, the ring gets the `padding` if there is one, and else the far side's cells.
  template <bool interior, class... Padding>
  __forceinline__ void fetch(const T* tensor, int plane, int ahead, Padding... padding) {
    constexpr bool pads = sizeof...(padding) > 0;
    constexpr bool straight = interior || pads;
    constexpr int across = (Apron::left + width + Apron::right) / copied;
    constexpr int packets = (Apron::above + rows + Apron::below) * across;
    const T* const from = tensor + int(plane_at<straight>(plane)) * plane_cells;
#pragma unroll
    for (int first = 0; first < packets; first += tile_threads) {
      const unsigned index = first + place_.row * lanes + place_.lane;
      if (first + tile_threads > packets && index >= packets) continue;
      const int row = grid_rows == 1 ? 0 : index / across - Apron::above;
      const int column = (grid_rows == 1 ? index : index % across) * copied - Apron::left;
      const unsigned to = address(slots - ahead, row, column);
      if constexpr (pads && !interior) {
        if (!place_.is_on_grid(plane, row, column)) {
          Packet<T, copied>::fill(shared_at<T>(to), padding...);
          continue;
        }
      }
      start_copy<copied>(to, from + place_.in_plane<straight>(row, column));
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
      Packet<T, copied>::load(moving, shared_at<T>(address(0, place.row, column)));
      if (place.owns(column)) Packet<T, copied>::store(first + start, moving);
    }
  }

private:
  static constexpr int packet = at_once<T, cells>;
  static constexpr int copied = at_once<T, alignment>;
  static constexpr unsigned cell_bytes = sizeof(T);
  static constexpr unsigned plane_bytes =
      (Apron::above + tiles_a_block * rows + Apron::below) * pitch * cell_bytes;

  __forceinline__ int own_column() const { return place_.lane * cells; }

  // In bytes. Threads with several packets each would collide in the banks, so then a gap follows
  // each 128 bytes.
  __forceinline__ unsigned in_plane(int row, int column) const {
    const unsigned index = origin + column;
    const unsigned gaps = cells == packet ? 0 : index / (128 / cell_bytes) * packet;
    return ((Apron::above + place_.tile_in_block * rows + row) * pitch + index + gaps) * cell_bytes;
  }

  // A difference that is negative is huge when unsigned, so the lesser of the two is in the ring.
  __forceinline__ unsigned earlier(int age) const {
    const unsigned back = age % slots * plane_bytes;
    return back == 0 ? head_ : min(head_ - back, head_ + (slots * plane_bytes - back));
  }

  __forceinline__ unsigned address(int age, int row, int column) const {
    return offset + earlier(age) + (in_plane(row, column) - in_plane(place_.row, own_column()));
  }

  // The cell `i` past the thread's first. No gap falls among a thread's own cells.
  __forceinline__ T* near(int age, int below, int i) const {
    const int within = (i % cells + cells) % cells;
    return shared_at<T>(address(age, place_.row + below, own_column() + i - within)) + within;
  }

  const Place& place_;
  unsigned head_;  // the thread's first cell in the plane of this step
};

}  // namespace expr::march
