// The two ways in which a marching block's planes come from global memory, and go back.
#pragma once

#include "tuned/segment.cuh"

namespace stencil {

// Rare, and long with its division.
__noinline__ Int64 image_plane(Int64 z, Int64 extent) { return resolve(boundary, z, extent); }

/// Calls `body(i, offset)` for each plane `first + i` of a burst that lies in `range` and is the
/// `mover`'s to copy, with its offset in memory.
template <bool may_leave_the_grid, class Body>
__forceinline__ void for_burst(const Cut& z, const Segment& segment, int first, Range range,
                               int mover, Body body) {
  constexpr int movers = shape.threads() / shape.movers();
#pragma unroll
  for (int turn = 0; turn < burst; turn += movers) {
    const int i = turn + mover;
    if (i >= burst || !range.holds(first + i)) continue;
    Int64 place = segment.origin + (first + i);
    if (may_leave_the_grid && !segment.inside.holds(first + i))
      place = image_plane(place, z.extent);
    body(i, place * z.stride);
  }
}

/// By the threads themselves, for any tile. The first stages load a burst's planes, and the last
/// ones store them.
class ThreadTraffic {
public:
  __forceinline__ ThreadTraffic(const Pass& pass, const Tile& tile, int stage, const Stored* from,
                                const Stored* source, Stored* to)
      : loader_(pass, tile, from),
        source_loader_(pass, tile, source),
        storer_(pass, tile, to),
        stage_(stage) {}

  __forceinline__ void fetch(const Cut& z, const Segment& segment, int step) const {
    const int first = step * burst;
    const int mover = reach_y > 0 ? 0 : stage_;
    for_burst<is_endless>(z, segment, first, segment.held(), mover,
                          [&](int i, Int64 offset) { loader_.load(input_plane(step, i), offset); });
    if constexpr (shape.has_source) {
      for_burst<is_endless>(
          z, segment, first + reach_z, segment.held(), mover,
          [&](int i, Int64 offset) { source_loader_.load(source_plane(first + i), offset); });
    }
    close_batch();
  }

  /// Before the barrier that opens a step.
  __forceinline__ void await(int /*step*/) const { wait_for_batches<shape.steps_ahead - 1>(); }

  __forceinline__ void store(const Cut& z, const Segment& segment, int first, Plane planes) const {
    const int mover = reach_y > 0 ? 0 : shape.stages - 1 - stage_;
    for_burst<false>(z, segment, first, segment.kept(), mover,
                     [&](int i, Int64 offset) { storer_.store(offset, {planes.index + i}); });
  }

  __forceinline__ void finish() const {}

private:
  Loader loader_;
  SourceLoader source_loader_;
  Storer storer_;
  int stage_;
};

#if __CUDA_ARCH__ >= 900
/// By TMA, where a plane is one row that lies alike in both memories. That spares the threads'
/// registers and instructions, and a third of the traffic through shared memory.
class BulkTraffic {
public:
  __forceinline__ BulkTraffic(const Pass& pass, const Tile& tile, int stage, const Stored* from,
                              const Stored*, Stored* to)
      : stage_(stage),
        from_(from + tile.first_cell + tile.y.origin * pass.y.stride + tile.x.origin),
        to_(to + (from_ - from) + tile.x.keep_from),
        loaded_bytes_(pass.x.span * sizeof(Stored)),
        kept_from_(tile.x.keep_from * sizeof(Stored)),
        kept_bytes_((tile.x.keep_to - tile.x.keep_from) * sizeof(Stored)) {
    if (threadIdx.x <= shape.steps_ahead) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(arrival(threadIdx.x)),
                   "n"(shape.stages)
                   : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    __syncthreads();
  }

  __forceinline__ void fetch(const Cut& z, const Segment& segment, int step) const {
    if (!is_elected()) return;
    int bytes = 0;
    for_burst<is_endless>(z, segment, step * burst, segment.held(), stage_,
                          [&](int i, Int64 offset) {
                            asm volatile(
                                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                                "[%0], [%1], %2, [%3];" ::"r"(address_of(input_plane(step, i))),
                                "l"(from_ + offset), "r"(loaded_bytes_), "r"(arrival(step))
                                : "memory");
                            bytes += loaded_bytes_;
                          });
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(arrival(step)),
                 "r"(bytes)
                 : "memory");
  }

  __forceinline__ void await(int step) const {
    // TMA is about to read what the last stage has written, and has read what it writes next.
    if (stage_ == shape.stages - 1) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    finish();
    if (stage_ > 0) return;
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(arrival(step)),
        "r"(static_cast<unsigned>(step) / (shape.steps_ahead + 1) % 2)
        : "memory");
  }

  __forceinline__ void store(const Cut& z, const Segment& segment, int first, Plane planes) const {
    if (!is_elected()) return;
    for_burst<false>(
        z, segment, first, segment.kept(), shape.stages - 1 - stage_, [&](int i, Int64 offset) {
          asm volatile(
              "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to_ + offset),
              "r"(address_of({planes.index + i}) + kept_from_), "r"(kept_bytes_)
              : "memory");
        });
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
  }

  __forceinline__ void finish() const {
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
  }

private:
  /// Always the same lane of a warp.
  static __forceinline__ bool is_elected() {
    unsigned elected;
    asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.u32 %0, 1, 0, one; }"
                 : "=r"(elected));
    return elected != 0;
  }
  __forceinline__ unsigned address_of(Plane plane) const {
    return planes_ + plane.index * shape.plane_size() * sizeof(Number);
  }
  /// The barrier that counts a step's bytes. They follow the last plane.
  __forceinline__ unsigned arrival(int step) const {
    return address_of({shape.marching_planes()}) + ring(step, shape.steps_ahead + 1) * 8;
  }

  unsigned planes_ =
      pinned(static_cast<unsigned>(__cvta_generic_to_shared(kp::dynamic_shared<Number>())));
  int stage_;
  const Stored* from_;
  Stored* to_;
  int loaded_bytes_, kept_from_, kept_bytes_;
};

using Traffic = Either<shape.moves_in_bulk, BulkTraffic, ThreadTraffic>;
#else
using Traffic = ThreadTraffic;
#endif

}  // namespace stencil
