// The ring of march_ring.cuh, and the two ways in which a warp fills and empties its trays.
#pragma once

#include <kernelpipe/tma.hpp>

#include "tuned/segment.cuh"

namespace stencil {

namespace tma = kp::tma;

inline constexpr int stages = shape.stages;
inline constexpr int trays = shape.trays();

/// A burst's place in the ring.
struct Tray {
  unsigned index = 0;
  unsigned parity = 0;  ///< of the times round

  static __forceinline__ Tray of_burst(unsigned number) {
    return {number % trays, number / trays % 2};
  }
  __forceinline__ Tray next() const {
    return index + 1 < trays ? Tray{index + 1, parity} : Tray{0, parity ^ 1};
  }
  __forceinline__ Plane plane(int i) const { return {static_cast<int>(index) * burst + i}; }
  /// Completes a phase whenever the tray is ready for that stage; or after the last, to be emptied.
  __forceinline__ tma::Address barrier(int stage) const {
    return barrier_address(index * (stages + 1) + stage);
  }
};

/// Calls `body(i)` for each row `first + i` of a burst that lies in `range`, and counts them.
template <class Body>
__forceinline__ int for_rows(int first, Range range, Body body) {
  if (shape.uses_tma && first >= range.first && first + burst <= range.end) {
#pragma unroll
    for (int i = 0; i < burst; ++i) body(i);
    return burst;
  }
  int count = 0;
#pragma unroll 1
  for (int i = 0; i < burst; ++i) {
    if (!range.holds(first + i)) continue;
    body(i);
    ++count;
  }
  return count;
}

/// By the warp's threads, for any tile. Bursts go by their numbers.
class ThreadTraffic {
public:
  static constexpr int arrivals = 32;

  __forceinline__ ThreadTraffic(const Pass& pass, const Tile& tile, const Segment& segment,
                                const Stored* from, const Stored* source, Stored* to)
      : z_(pass.z),
        segment_(segment),
        loader_(pass, tile, from),
        source_loader_(pass, tile, source),
        storer_(pass, tile, to) {}

  __forceinline__ void fill(int number) const {
    const Tray tray = Tray::of_burst(number);
    const int first = number * burst;
    const auto offset = [&](int i) { return segment_.place(first + i, z_) * z_.stride; };
    __syncwarp();
    for_rows(first, segment_.held(), [&](int i) { loader_.load(tray.plane(i), offset(i)); });
    if constexpr (shape.has_source) {
      for_rows(first + reach_z, segment_.held(),
               [&](int i) { source_loader_.load(source_plane(first + i), offset(i + reach_z)); });
    }
    copies_async ? arrive_after_copies(tray.barrier(0)) : tma::barrier_arrive(tray.barrier(0));
  }

  __forceinline__ void empty(int number) const {
    const int first = number * burst - segment_.halo;
    for_rows(first, segment_.kept(), [&](int i) {
      storer_.store((segment_.origin + (first + i)) * z_.stride, Tray::of_burst(number).plane(i));
    });
  }

private:
  const Cut& z_;
  const Segment& segment_;
  Loader loader_;
  SourceLoader source_loader_;
  Storer storer_;
};

/// By TMA, where a plane is one row that lies alike in both memories.
class RowTraffic {
public:
  static constexpr int arrivals = 1;

  __forceinline__ RowTraffic(const Pass& pass, const Tile& tile, const Segment& segment,
                             const Stored* from, const Stored* source, Stored* to)
      : pass_(pass),
        segment_(segment),
        from_(from),
        source_(source),
        row_start_(tile.first_cell + tile.y.origin * pass.y.stride),
        x_(tile.x.origin < 0 ? tile.x.origin + pass.x.extent : tile.x.origin),
        to_(to + row_start_ + tile.x.origin + tile.x.keep_from),
        kept_from_(tile.x.keep_from * sizeof(Stored)),
        kept_bytes_((tile.x.keep_to - tile.x.keep_from) * sizeof(Stored)) {}

  __forceinline__ void fill(int number) const {
    const Tray tray = Tray::of_burst(number);
    const int first = number * burst;
    if (!tma::elect_one()) return;
    tma::await_store_reads<0>();
    int rows = for_rows(first, segment_.held(),
                        [&](int i) { load(tray, tray.plane(i), from_, first + i); });
    if constexpr (shape.has_source) {
      rows += for_rows(first + reach_z, segment_.held(), [&](int i) {
        load(tray, source_plane(first + i), source_, first + reach_z + i);
      });
    }
    tma::barrier_arrive_expecting(tray.barrier(0), rows * pass_.x.span * sizeof(Stored));
  }

  __forceinline__ void empty(int number) const {
    const Tray tray = Tray::of_burst(number);
    const int first = number * burst - segment_.halo;
    if (!tma::elect_one()) return;
    Stored* const to = to_ + (segment_.origin + first) * pass_.z.stride;
    for_rows(first, segment_.kept(), [&](int i) {
      tma::store_bytes(to + i * pass_.z.stride, address_of(tray.plane(i)) + kept_from_,
                       kept_bytes_);
    });
    tma::close_stores();
  }

private:
  // A tile that wraps round comes in two pieces.
  __forceinline__ void load(Tray tray, Plane to, const Stored* grid, int plane) const {
    const Stored* row = grid + row_start_ + segment_.place(plane, pass_.z) * pass_.z.stride;
    const int bytes = pass_.x.span * sizeof(Stored);
    const int unbroken =
        wraps ? at_most(pass_.x.extent - x_, pass_.x.span) * sizeof(Stored) : bytes;
    tma::load_bytes(address_of(to), row + x_, unbroken, tray.barrier(0));
    if (unbroken < bytes)
      tma::load_bytes(address_of(to) + unbroken, row, bytes - unbroken, tray.barrier(0));
  }

  const Pass& pass_;
  const Segment& segment_;
  const Stored *from_, *source_;
  Int64 row_start_, x_;
  Stored* to_;
  int kept_from_, kept_bytes_;
};

using Traffic = Either<shape.uses_tma, RowTraffic, ThreadTraffic>;

}  // namespace stencil
